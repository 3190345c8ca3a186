package annotate

import (
	"testing"

	"go.uber.org/zap"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/services/bridge/internal/mirror"
	"keelson.dev/keelson/services/bridge/internal/objects"
	"keelson.dev/keelson/services/bridge/internal/table"
)

func TestAPoolStillCountsWhenItsRecordVanishes(t *testing.T) {
	records := &mirror.Mirror[*objects.Record]{Table: table.New[*objects.Record]()}
	a, key, pool := New(nil, nil, records, zap.NewNop()), api.Key{Kind: "floatingippool", Name: "web"}, &objects.Record{}
	records.Set(key, pool)
	records.Set(key, nil)
	if a.pools.Get(key) != pool {
		t.Error("its addresses would be taken off their nodes")
	}
}
