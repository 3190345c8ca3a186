package decide

import (
	"crypto/sha256"
	"fmt"
	"regexp"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/services/dns/internal/provider"
)

// Marker says, in a TXT record, whose a name's addresses are. It has the object's key and not its
// uid, so that an installation whose state was lost or restored finds its own records again.
type Marker struct {
	Installation, Object string
	// Via stands for the provider and zone that the records were last written through. When an
	// object moves between two that turn out to be the same zone, it tells the clean-up of the old
	// one that the records are in use.
	Via string
}

// maxObject keeps a marker within one TXT string of 255 characters.
const maxObject = 140

// NewMarker returns the marker of an object that writes through a provider to a zone.
func NewMarker(installation string, key api.Key, provider, zone string) Marker {
	via := sha256.Sum256([]byte(provider + " " + zone))
	return Marker{Installation: installation, Object: MarkerObject(key), Via: fmt.Sprintf("%x", via[:4])}
}

// MarkerObject returns how markers name an object.
func MarkerObject(key api.Key) string {
	object := key.Tenant() + "/" + key.Name
	if len(object) <= maxObject {
		return object
	}
	digest := sha256.Sum256([]byte(object))
	return fmt.Sprintf("%s~%x", object[:maxObject-25], digest[:12])
}

// String returns the TXT record's text.
func (m Marker) String() string {
	return "keelson=1,installation=" + m.Installation + ",object=" + m.Object + ",via=" + m.Via
}

var markerText = regexp.MustCompile(`^keelson=1,installation=([^,]+),object=([^,]+),via=([^,]+)$`)

func parseMarker(text string) (Marker, bool) {
	fields := markerText.FindStringSubmatch(text)
	if fields == nil {
		return Marker{}, false
	}
	return Marker{Installation: fields[1], Object: fields[2], Via: fields[3]}, true
}

// In reports whether the marker's owner has one at a name, even if another outranks it.
func (m Marker) In(have provider.Entry) bool {
	return len(withoutMarkerOf(have, m)) < len(have.Markers)
}

func (m Marker) sameOwner(other Marker) bool {
	return m.Installation == other.Installation && m.Object == other.Object
}
