package view

import (
	"bytes"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/yaml"

	"keelson.dev/keelson/libs/api"
)

// Object prints one object as "json" or "yaml".
func Object(w io.Writer, format string, obj api.Object) error {
	data, err := api.Marshal(obj)
	if err != nil {
		return err
	}
	return write(w, format, data)
}

// JSONLine prints an object as JSON on one line.
func JSONLine(w io.Writer, obj api.Object) error {
	data, err := api.Marshal(obj)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s\n", data)
	}
	return err
}

// List prints objects as a Kubernetes List.
func List(w io.Writer, format string, objects []api.Object) error {
	docs := make([][]byte, len(objects))
	for i, obj := range objects {
		var err error
		if docs[i], err = api.Marshal(obj); err != nil {
			return err
		}
	}
	return write(w, format, list(docs))
}

func list(docs [][]byte) []byte {
	return fmt.Appendf(nil, `{"apiVersion":"v1","kind":"List","items":[%s]}`, bytes.Join(docs, []byte(",")))
}

// Documents prints JSON values as YAML documents, or as JSON, where several make a List.
func Documents(w io.Writer, format string, docs [][]byte) error {
	if format == "json" && len(docs) > 1 {
		return write(w, format, list(docs))
	}
	for i, doc := range docs {
		if i > 0 {
			fmt.Fprintln(w, "---")
		}
		if err := write(w, format, doc); err != nil {
			return err
		}
	}
	return nil
}

func encode[T any](w io.Writer, format string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return write(w, format, data)
}

func write(w io.Writer, format string, data []byte) (err error) {
	value := jsontext.Value(data).Clone()
	if format == "json" {
		err = value.Indent(jsontext.WithIndent("  "))
		data = append(value, '\n')
	} else if err = value.Compact(); err == nil {
		data, err = yaml.JSONToYAML(value)
	}
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
