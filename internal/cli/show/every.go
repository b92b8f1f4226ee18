package show

import "time"

// Every calls tick at an interval until stop is called.
func Every(interval time.Duration, tick func()) (stop func()) {
	ticker, stopping := time.NewTicker(interval), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				tick()
			case <-stopping:
				ticker.Stop()
				return
			}
		}
	}()
	return func() { stopping <- struct{}{} }
}
