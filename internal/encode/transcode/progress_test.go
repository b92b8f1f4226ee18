package transcode

import "testing"

func TestProgressNeverFalls(t *testing.T) {
	var p Progress
	p.begin(1000, 1)
	m := p.add(nil, 1000, 10)
	m.advance(10)
	if s := p.Status(); s.Done != 1 || s.Again {
		t.Errorf("after the first round: %+v", s)
	}
	m.expect(6)
	if s := p.Status(); s.Done != 1 || !s.Again {
		t.Errorf("in the second: %+v", s)
	}
	m.advance(6)
	if s := p.Status(); s.Done != 1 || s.Again {
		t.Errorf("after it: %+v", s)
	}
}
