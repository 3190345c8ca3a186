package codec

import (
	"keelson.dev/keelson/libs/yang/schema"
	"keelson.dev/keelson/libs/yang/tree"
)

// EncodeEdit writes changes as the config element of a NETCONF edit-config whose default operation is merge.
// removal is the operation that takes a node away: remove, or delete in NETCONF 1.0.
func EncodeEdit(changes []tree.Change, removal string) ([]byte, error) {
	root := &edit{}
	for i, c := range changes {
		at := root
		for _, step := range c.Path {
			at = at.child(step)
		}
		at.change = &changes[i]
	}
	w := editWriter{removed: []string{"nc:operation", removal}}
	w.WriteString(`<config xmlns:nc="` + netconfNamespace + `" xmlns:yang="urn:ietf:params:xml:ns:yang:1">`)
	w.edits(root)
	w.WriteString("</config>")
	return w.Bytes(), w.err
}

// An edit is a node on the way to changes, which must share one element since servers refuse repeats.
type edit struct {
	step   schema.Step
	change *tree.Change
	byID   map[editID]*edit
	order  []*edit
}

type editID struct {
	node *schema.Node
	key  string
}

func (e *edit) child(step schema.Step) *edit {
	id := editID{step.Node, "list"}
	if step.Keys != nil {
		id.key = "entry " + tree.KeyOf(step.Keys)
	}
	if e.byID == nil {
		e.byID = map[editID]*edit{}
	}
	// What has been deleted and is set again needs a second element.
	if known := e.byID[id]; known == nil || known.change != nil {
		e.byID[id] = &edit{step: step}
		e.order = append(e.order, e.byID[id])
	}
	return e.byID[id]
}

type editWriter struct {
	xmlWriter
	removed []string
}

var movedEnd = []string{"yang:insert", "last"}

func (w *editWriter) edits(parent *edit) {
	for _, e := range parent.order {
		switch c := e.change; {
		case c != nil && c.Op == tree.Reorder:
			// Moving each entry to the end in turn gives the order, and leaves alone what the schema does not know.
			for _, entry := range c.New.Children() {
				if own := parent.byID[editID{e.step.Node, "entry " + entry.Key()}]; own != nil {
					w.edit(own, movedEnd)
				} else {
					w.edit(&edit{step: entry.Step()}, movedEnd)
				}
			}
		case e.step.Keys != nil && parent.byID[editID{e.step.Node, "list"}] != nil && (c == nil || c.Op != tree.Delete):
			// The list's Reorder writes this entry.
		default:
			w.edit(e, nil)
		}
	}
}

func (w *editWriter) edit(e *edit, marks []string) {
	s, c := e.step.Node, e.change
	w.marks = marks
	switch {
	case s.Kind == schema.LeafList:
		w.leafList(c.Old, c.New)
	case c != nil && c.Op == tree.Update:
		w.node(c.New)
	case c != nil && c.Old.Atomic():
		// Some servers check the value of a leaf even to remove it.
		w.marks = w.removed
		w.node(c.Old)
	default:
		if c != nil {
			w.marks = w.removed
		}
		w.start(s)
		w.WriteByte('>')
		for i, key := range e.step.Keys {
			w.value(tree.NewValue(s.Keys[i], key, 0))
		}
		w.edits(e)
		w.end(s)
	}
}

// leafList goes value by value, since NETCONF cannot address a leaf-list as a whole.
func (w *editWriter) leafList(old, now *tree.Node) {
	for _, item := range old.Children() {
		if now.Entry(item.Key()) == nil {
			w.marks = w.removed
			w.value(item)
		}
	}
	for _, item := range now.Children() {
		if item.Schema().UserOrdered && old != nil {
			w.marks = movedEnd
		} else if old.Entry(item.Key()) != nil {
			continue
		}
		w.value(item)
	}
}
