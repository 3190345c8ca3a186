package reconcile

import "time"

// Since returns when, by this replica's clock, it gained the object's shard or received the
// object's last intent, whichever was later. What it read of the world before then may lack what
// the last owner did, or what the intent's author prepared. In a plan it is now.
func (s *session) Since() time.Time {
	c := s.controller
	c.mu.Lock()
	defer c.mu.Unlock()
	if o := c.objects[s.Key()]; o != nil && s.hold != nil {
		return o.since
	}
	return time.Now()
}
