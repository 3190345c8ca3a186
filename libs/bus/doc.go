// Package bus is Keelson's use of NATS JetStream: the streams and subjects, the messages on them,
// conditional writes, and the feed that mirrors a stream.
//
// A Conn is safe for concurrent use. Reads go to a stream's leader, never to a replica that may be
// behind. A write that returns an error other than ErrConflict may still have been stored.
package bus
