package api

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// DidYouMean returns `; did you mean "x"?` if the word is a near miss of a known one, or else nothing.
func DidYouMean(word string, known []string) string {
	return hint(nearest(word, known, 1+len(word)/4))
}

func hint(near string) string {
	if near == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", near)
}

// nearest returns the known word that is the fewest edits away, if that is within the limit. Case does not count.
func nearest(word string, known []string, limit int) string {
	if len(word) > 100 {
		return ""
	}
	best := ""
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}
