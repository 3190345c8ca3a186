package decide

import (
	"fmt"
	"slices"

	"keelson.dev/keelson/libs/api"
)

// Contender is an object that holds or wants a name.
type Contender struct {
	Key api.Key
	// Holds says that its status has the name; otherwise it only wants it.
	Holds bool
}

// Turn returns why an object cannot have a name yet, or nothing if it can. The contenders are oldest
// first, with the object among them. Whoever holds a name keeps it, and the oldest gets it next.
func Turn(name string, me api.Key, contenders []Contender) string {
	winner := contenders[max(0, slices.IndexFunc(contenders, func(c Contender) bool { return c.Holds }))]
	switch {
	case winner.Key == me:
		return ""
	case winner.Holds:
		return fmt.Sprintf("%s belongs to %s; delete that object or choose another name", name, winner.Key)
	}
	return fmt.Sprintf("%s goes to the older %s; delete that object or choose another name", name, winner.Key)
}
