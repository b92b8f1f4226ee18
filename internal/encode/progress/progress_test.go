package progress

import "testing"

func TestProgressNeverFalls(t *testing.T) {
	var p Tracker
	m := p.Add(1000)
	m.Pass(10, 0, 1)
	m.Advance(10)
	if s := p.Status(); s.Done != 1 || s.Again {
		t.Errorf("after the first round: %+v", s)
	}
	m.Expect(6)
	if s := p.Status(); s.Done != 1 || !s.Again {
		t.Errorf("in the second: %+v", s)
	}
	m.Advance(6)
	if s := p.Status(); s.Done != 1 || s.Again {
		t.Errorf("after it: %+v", s)
	}
}
