package digitalocean_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/digitalocean/godo"

	"keelson.dev/keelson/tools/lab/digitalocean"
)

func start() (*digitalocean.Cloud, *godo.Client) {
	cloud := digitalocean.New()
	client, _ := godo.New(&http.Client{Transport: cloud}, godo.SetBaseURL("http://cloud.invalid/"),
		godo.SetRequestHeaders(map[string]string{"Authorization": "Bearer token"}))
	return cloud, client
}

func status(err error) int {
	if refused, ok := errors.AsType[*godo.ErrorResponse](err); ok {
		return refused.Response.StatusCode
	}
	return 0
}

func TestAnActionLocksItsAddressAndDropletUntilItEnds(t *testing.T) {
	cloud, client := start()
	cloud.AllowAnyDroplet()
	cloud.SetActionTime(time.Hour)
	first, second := cloud.Reserve("nyc3"), cloud.Reserve("nyc3")
	action, _, err := client.ReservedIPActions.Assign(t.Context(), first, 1)
	if err != nil || action.Status != godo.ActionInProgress || cloud.Holder(first) != 0 {
		t.Fatalf("got %v, %v; want an action in progress", action, err)
	}
	for ip, droplet := range map[string]int{first: 2, second: 1} {
		if _, _, err := client.ReservedIPActions.Assign(t.Context(), ip, droplet); status(err) != 422 {
			t.Errorf("%s to droplet %d: got %v, want 422", ip, droplet, err)
		}
	}
	cloud.FinishActions()
	if action, _, err = client.ReservedIPActions.Get(t.Context(), first, action.ID); err != nil || action.Status != godo.ActionCompleted || cloud.Holder(first) != 1 {
		t.Errorf("got %v, %v; want a completed action", action, err)
	}
}

func TestListsArePagedAndRateHeadersComeOnlyWithLimits(t *testing.T) {
	cloud, client := start()
	for range 201 {
		cloud.Reserve("nyc3")
	}
	ips, response, err := client.ReservedIPs.List(t.Context(), &godo.ListOptions{PerPage: 500})
	if err != nil || len(ips) != 200 || response.Links.IsLastPage() || response.Limit != 0 {
		t.Fatalf("got %d addresses, %+v, %v", len(ips), response, err)
	}
	cloud.SetLimits(digitalocean.RealLimits(1)...)
	ips, response, err = client.ReservedIPs.List(t.Context(), &godo.ListOptions{PerPage: 200, Page: 2})
	if err != nil || len(ips) != 1 || !response.Links.IsLastPage() || response.Remaining != 4999 {
		t.Fatalf("got %d addresses, %+v, %v", len(ips), response, err)
	}
}

func TestRecordsAreFoundByTheirFullName(t *testing.T) {
	cloud, client := start()
	cloud.AddDomain("example.com")
	if _, _, err := client.Domains.CreateRecord(t.Context(), "example.com", &godo.DomainRecordEditRequest{Type: "A", Name: "www", Data: "192.0.2.1"}); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]int{"www.example.com": 1, "www": 0} {
		if got, _, err := client.Domains.RecordsByName(t.Context(), "example.com", name, nil); err != nil || len(got) != want {
			t.Errorf("%s: got %v, %v; want %d records", name, got, err, want)
		}
	}
}
