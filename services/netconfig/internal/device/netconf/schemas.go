package netconf

import (
	"context"
	"encoding/xml"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"keelson.dev/keelson/libs/yang/bundle"
	"keelson.dev/keelson/libs/yang/schema"
)

const monitoring = `xmlns="urn:ietf:params:xml:ns:yang:ietf-netconf-monitoring"`

// Schemas adds the device's YANG files to a bundle (RFC 6022), and returns the features that its hello names.
func (c *Client) Schemas(ctx context.Context, into *bundle.Bundle) (opts schema.Options, err error) {
	var list struct {
		Schemas []struct {
			Name    string `xml:"identifier"`
			Version string `xml:"version"`
			Format  string `xml:"format"`
		} `xml:"data>netconf-state>schemas>schema"`
	}
	if err := c.fetch(ctx, `<get><filter type="subtree"><netconf-state `+monitoring+`><schemas/></netconf-state></filter></get>`, &list); err != nil {
		return opts, fmt.Errorf("listing the device's modules: %w", err)
	}
	for _, s := range list.Schemas {
		name, version := strings.TrimSpace(s.Name), strings.TrimSpace(s.Version)
		if !strings.HasSuffix(strings.TrimSpace(s.Format), "yang") {
			continue
		}
		var file struct {
			Text string `xml:"data"`
		}
		request := "<get-schema " + monitoring + "><identifier>" + escaped(name) + "</identifier><version>" + escaped(version) + "</version></get-schema>"
		if err := c.fetch(ctx, request, &file); err != nil {
			return opts, fmt.Errorf("get-schema of %s: %w", name, err)
		}
		if strings.TrimSpace(file.Text) == "" {
			return opts, fmt.Errorf("get-schema of %s: the device sent no text", name)
		}
		if err := into.Add(name+"@"+version+".yang", strings.NewReader(file.Text)); err != nil {
			return opts, err
		}
	}
	opts.Features = map[string][]string{}
	for _, uri := range c.offered {
		_, query, _ := strings.Cut(uri, "?")
		if values, _ := url.ParseQuery(query); values.Has("module") {
			opts.Features[values.Get("module")] = slices.Collect(strings.FieldsFuncSeq(values.Get("features"), func(r rune) bool { return r == ',' }))
		}
	}
	return opts, nil
}

func (c *Client) fetch(ctx context.Context, operation string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	message, _, err := c.call(ctx, operation)
	if err != nil {
		return err
	}
	return xml.Unmarshal(message, into)
}

func escaped(text string) string {
	var out strings.Builder
	// Writing to a builder cannot fail.
	_ = xml.EscapeText(&out, []byte(text))
	return out.String()
}
