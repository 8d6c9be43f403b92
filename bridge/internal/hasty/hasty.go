// Package hasty reads and writes for a process that only relays small messages.
//
// An ordinary read or write tells Go's scheduler that it may block, which wakes a
// monitor thread, and a read of standard input holds up all other work until that
// thread notices. Together they cost more than the relaying. On Linux these
// calls never block and are made directly; elsewhere they are the ordinary ones.
package hasty
