package wire

import (
	"encoding/json"
	"net/http"
	"strconv"
)

// JSON writes a reply.
func JSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Page is the part of a list that a request asks for with page and per_page.
type Page[T any] struct {
	// Items is never nil, so that it is written as a list.
	Items []T
	// Number and Last count from 1.
	Number, Last, Size, Total int
}

// Paginate cuts a list, with the provider's usual and largest page size.
func Paginate[T any](r *http.Request, all []T, usual, largest int) Page[T] {
	number, _ := strconv.Atoi(r.URL.Query().Get("page"))
	size, _ := strconv.Atoi(r.URL.Query().Get("per_page"))
	if size < 1 {
		size = usual
	}
	p := Page[T]{Items: []T{}, Number: max(number, 1), Size: min(size, largest), Total: len(all)}
	p.Last = max(1, (len(all)+p.Size-1)/p.Size)
	if p.Number <= p.Last {
		p.Items = append(p.Items, all[(p.Number-1)*p.Size:min(len(all), p.Number*p.Size)]...)
	}
	return p
}
