package testkit

import "time"

// patience only stops a broken test from hanging.
const patience = time.Minute

// Eventually reports whether a condition comes to hold.
func Eventually(holds func() bool) bool {
	deadline := time.Now().Add(patience)
	for pause := 2 * time.Millisecond; !holds(); pause = min(2*pause, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
