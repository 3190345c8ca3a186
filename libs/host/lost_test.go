package host_test

import (
	"slices"
	"testing"
	"time"

	"keelson.dev/keelson/libs/api"
	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/libs/bus/bustest"
	"keelson.dev/keelson/libs/host/hosttest"
)

// lose replaces a stream with an empty one.
func lose(t *testing.T, s *hosttest.System, stream bus.Stream) {
	t.Helper()
	if err := s.Conn.JS.DeleteStream(bustest.Context(t), string(stream)); err != nil {
		t.Fatal(err)
	}
	if err := s.Conn.Ensure(bustest.Context(t)); err != nil {
		t.Fatal(err)
	}
}

func TestADeletedSecretStaysDeletedWhenItsStreamIsLost(t *testing.T) {
	t.Parallel()
	s := hosttest.New(t)
	s.Start(signIn)
	objects := tenantAccount(t)
	s.Converge(objects...)
	s.Remove(s.Key(objects[0]))
	s.AwaitReason(s.Key(objects[1]), "SecretDeleted")
	lose(t, s, bus.Secrets)
	bustest.Eventually(t, "the Secret to be written again, as a deleted one", func() bool {
		rec, err := s.Get(bustest.Context(t), s.Key(objects[0]))
		return err == nil && rec.Object.GetMetadata().GetDeletionTimestamp() != nil
	})
}

func TestAnObjectWhoseRecordIsLostStillUsesItsProvider(t *testing.T) {
	t.Parallel()
	s := hosttest.New(t)
	replica := s.Start(signIn)
	objects := tenantAccount(t)
	s.Converge(append(objects, user("", "mine"))...)
	replica.Stop()
	lose(t, s, bus.State)
	// This one never had a record, so it has nothing to clean up.
	late := user("", "mine")
	late.Metadata.Name = "late"
	s.Publish(late)
	users, err := s.Conn.Users(bustest.Context(t), s.Key(objects[1]))
	if err != nil || !slices.Equal(users, []api.Key{s.Key(user("", ""))}) {
		t.Errorf("the users are %v, %v", users, err)
	}
}

func TestRemovingAStrayIntentSparesTheOneThatHasItsSequenceNow(t *testing.T) {
	t.Parallel()
	s := hosttest.New(t)
	s.Config.Retention = 3 * time.Second
	ctx := bustest.Context(t)
	s.Start(signIn)
	stray := func(subject string) {
		if _, err := s.Conn.Append(ctx, bus.NewMsg(subject, nil)); err != nil {
			t.Fatal(err)
		}
	}
	stray("keelson.intent.first")
	bustest.Eventually(t, "the report", func() bool {
		e, _ := s.Conn.Last(ctx, bus.State, bus.StateSpace.Filter(api.Key{Kind: "strayintent"}))
		return !e.Gone()
	})
	lose(t, s, bus.Intents)
	key := s.Publish(user("", "builtin"))[0].Key
	stray("keelson.intent.second")
	bustest.Eventually(t, "the later stray to be removed", func() bool {
		e, err := s.Conn.Last(ctx, bus.Intents, "keelson.intent.second")
		return err == nil && e.Gone()
	})
	if history, err := s.History(ctx, key); err != nil || len(history) != 1 {
		t.Errorf("the object's intents are %v, %v", history, err)
	}
}
