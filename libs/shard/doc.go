// Package shard divides work among the replicas of a group, so that each shard has one owner.
//
// A group has one table of owners and epochs, which is only ever written conditionally, and a
// heartbeat for each replica. Both lie in one stream and are read through one feed, so when a
// replica reads its own heartbeat back, it has also read all that was stored before.
//
//   - A replica works only until a lease has passed since it sent the last heartbeat that it has
//     read back. After a lapse it rewrites the table before it works again, so a takeover that is
//     under way either fails or is seen.
//   - A rival takes shards once it reads back a heartbeat of its own that it sent a timeout after
//     it last saw the owner's. The timeout is longer than the lease.
//   - A living owner gives shards away itself, after its work on them has ended.
//
// Each replica measures on its own clock. Only an epoch starts from wall time, so that epochs keep
// rising when the table, which is in memory, is lost.
package shard
