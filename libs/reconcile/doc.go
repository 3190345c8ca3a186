// Package reconcile is the runtime that every service is written against. A service registers a
// Controller for each kind that it owns; the runtime does the rest.
//
// # What a reconciler does
//
// It is given a Run, which has a private copy of the object: the last accepted spec, and the stored
// status. It observes, decides, acts, edits the status in place, and returns nil if the world is as
// the spec wants it. It is never told why it runs, and must come to the same end however often it
// is run or interrupted.
//
//   - Whatever it reads through its Run (a Mirror, an Index, Children, nodes, an account) it depends
//     on, and it runs again when that changes. Run.After asks for a run at a time.
//   - It calls Run.Claim before a side effect, or Run.Checkpoint if the purpose of the side effect
//     must survive a crash. Its context ends when the shard is lost.
//   - Its error becomes the Ready condition: see Waiting, Stalled, Failed and Unsettled. Any other
//     error is retried with backoff, and no sooner than its RetryAfter method says, if it has one.
//   - The status is stored even if it returns an error, in one write, and only if it has changed.
//
// # What the runtime does
//
// It validates intents and keeps the last accepted spec in force, enforces origins, deletes on
// tombstones only, removes children before their parent, spreads objects over replicas, fences every
// write, and turns a panic into one object's failure. No reconciler starts while any feed of its
// runtime is not current. A replica that gains a shard runs all its objects once, which is also how
// due times survive a restart: they follow from the status.
//
// # Concurrency
//
// One object runs once at a time, and so do all objects of a kind that have one shard key. Objects
// that are read from a Mirror are shared and must not be changed. Controllers, mirrors, indexes,
// children and feeds are all declared before Runtime.Run.
package reconcile
