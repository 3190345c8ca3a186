package yangbench

import (
	"fmt"
	"runtime"
	"syscall"
	"time"

	"keelson.dev/keelson/libs/yang"
	"keelson.dev/keelson/libs/yang/codec"
	"keelson.dev/keelson/libs/yang/merge"
	"keelson.dev/keelson/libs/yang/tree"
	"keelson.dev/keelson/tools/bench/report"
)

const (
	largeIntents = 10
	leafChanges  = 5000
)

// meanCPU returns this process's CPU milliseconds for each call of step, garbage collection included.
func meanCPU(calls int, step func(i int) error) (float64, error) {
	runtime.GC()
	var before, after syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &before)
	for i := 0; i < calls && err == nil; i++ {
		err = step(i)
	}
	if err == nil {
		err = syscall.Getrusage(syscall.RUSAGE_SELF, &after)
	}
	spent := after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano()
	return milliseconds(time.Duration(spent)) / float64(calls), err
}

// apply does all that the engine does for an intent: decode, merge, validate, diff and encode.
func apply(model *yang.Model, state yang.State, in merge.Intent, blob yang.Blob) (next yang.State, changes int, err error) {
	root, faults := model.Decode([]yang.Blob{blob}, codec.Options{})
	in.Tree = root
	next = state.With(in)
	if err := append(faults, next.Faults()...).Err(); err != nil {
		return next, 0, err
	}
	diff := tree.Diff(state.Tree(), next.Tree())
	for _, change := range diff {
		if _, err := codec.EncodeJSON(change.New); err != nil {
			return next, 0, err
		}
	}
	return next, len(diff), nil
}

// changeInEngine applies the interfaces as ten intents, and then has a small, stronger intent
// flip a leaf that must rules read.
func (w workload) changeInEngine(name string, model *yang.Model, interfaces int) ([]report.Row, error) {
	var blobs []yang.Blob
	for i := range largeIntents {
		blobs = append(blobs, yang.Blob{Path: "/", Value: w.document(i*interfaces/largeIntents, (i+1)*interfaces/largeIntents)})
	}
	var state yang.State
	first, err := meanCPU(processRuns, func(int) (err error) {
		state = model.Merge()
		for i := 0; i < largeIntents && err == nil; i++ {
			state, _, err = apply(model, state, merge.Intent{Name: fmt.Sprint("large-", i), Priority: 10}, blobs[i])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	path := fmt.Sprintf("/interface[name=%s]/subinterface[index=7]/admin-state", interfaceName(interfaces/2))
	values := [][]byte{[]byte(`"disable"`), []byte(`"enable"`)}
	change, err := meanCPU(leafChanges, func(i int) (err error) {
		var changes int
		state, changes, err = apply(model, state, merge.Intent{Name: "small", Priority: 5}, yang.Blob{Path: path, Value: values[i%2]})
		if err == nil && changes != 1 {
			err = fmt.Errorf("changing one leaf gave %d changes", changes)
		}
		return err
	})
	return []report.Row{report.Cost(name+"/first-apply-cpu", first, 0, "ms"), report.Cost(name+"/one-leaf-cpu", change, 0, "ms")}, err
}
