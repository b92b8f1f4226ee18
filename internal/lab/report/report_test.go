package report

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"headroom/internal/lab/experiment/record"
	"headroom/internal/text/diag"
	"headroom/test/testenv"
)

// speeds is a run of one factor, with the fps of each level in each round. 0 is a trial that failed.
func speeds(factor string, levels []string, fps ...[]float64) record.Run {
	run := record.Run{Sweeps: []record.Sweep{{Title: "T", Measure: "fps", Factors: []record.Factor{{Name: factor, Levels: levels}}}}}
	for i, level := range levels {
		name := factor + " " + level
		run.Sweeps[0].Settings = append(run.Sweeps[0].Settings, record.Setting{Name: name, Levels: map[string]string{factor: level}})
		for round, speed := range fps[i] {
			start := time.Unix(0, 0)
			job := record.Job{Frames: int(100 * speed), Usage: record.Usage{Start: start, End: start.Add(100 * time.Second)}}
			if speed == 0 {
				job.Error = "it broke"
			}
			run.Trials = append(run.Trials, record.Trial{Setting: name, Round: round + 1, Outcome: record.Outcome{Jobs: []record.Job{job}}})
			run.Rounds = max(run.Rounds, round+1)
		}
	}
	return run
}

func TestAnswers(t *testing.T) {
	threads := func(fps ...[]float64) record.Run {
		return speeds("threads", []string{"auto", "1", "2"}[:len(fps)], fps...)
	}
	search := func(reach float64, relative bool) record.Run {
		run := speeds("cpus", []string{"1", "2", "4"}, []float64{50, 51, 49}, []float64{100, 101, 99}, []float64{110, 111, 109})
		run.Sweeps[0].Search = &record.Search{Reach: reach, Relative: relative}
		return run
	}
	for want, run := range map[string]record.Run{
		// The machine's speed doubles during the run, and the gain still shows.
		"The best is “threads 1”, at 180 fps: +20.0% (+20.0% to +20.0%) against “threads auto”.": threads([]float64{100, 150, 200}, []float64{120, 180, 240}),
		"The best is “threads auto”, at 101 fps: +102% (+97.1% to +107%) against “threads 2”, and within noise of “threads 1”.": threads(
			[]float64{100, 102, 101}, []float64{101, 99, 100}, []float64{50, 50, 50}),
		"No setting is clearly the best: “threads 1” leads with 103 fps and “threads auto” trails with 100, but that is noise.": threads([]float64{90, 110, 100}, []float64{110, 95, 104}),
		"“threads 1” leads, at 200 fps, but one round cannot tell that from noise.":                                             threads([]float64{100}, []float64{200}),
		"The one setting that ran gave 100 fps (97.5 to 102).":                                                                  threads([]float64{99, 100, 101}, []float64{0, 0, 0}),
		"No trial has given a figure for fps.":                                                                                  threads([]float64{0}),
		"The fewest CPUs that reach 90% of what the most give: 2 (100 fps; noise could move this by a step).":                   search(90, true),
		"The fewest CPUs that reach 80.0 fps: 2 (100 fps).":                                                                     search(80, false),
		"The fewest CPUs that reach 200 fps: none (4 gave 110 fps).":                                                            search(200, false),
	} {
		if got := Analyse(run)[0].Answer; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestALuckyPairAmongManyIsNoise(t *testing.T) {
	run := speeds("threads", []string{"1", "2", "3", "4"}, []float64{100, 100, 100}, []float64{101, 101.1, 100.9}, []float64{90, 110, 100}, []float64{110, 92, 99})
	a := Analyse(run)[0]
	if lucky := a.Lines[1].Change; lucky.Low <= 0 || lucky.Verdict(a.Measure) != "noise" {
		t.Errorf("%s is called %s", lucky, lucky.Verdict(a.Measure))
	}
}

func TestASearchGoesPastAStepThatFailed(t *testing.T) {
	for reach, want := range map[float64]string{
		15: "The fewest CPUs that reach 15.0 fps: 2 (20.0 fps).",
		35: "The fewest CPUs that reach 35.0 fps: 4 (40.0 fps; fewer may do, as the trials failed at 3).",
		45: "The fewest CPUs that reach 45.0 fps: 5 (50.0 fps).",
	} {
		twice := func(fps float64) []float64 { return []float64{fps, fps} }
		run := speeds("cpus", []string{"1", "2", "3", "4", "5", "6"}, twice(10), twice(20), twice(0), twice(40), twice(50), twice(60))
		run.Sweeps[0].Search = &record.Search{Reach: reach}
		if got := Analyse(run)[0].Answer; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestLuckIsNoiseInEffectsAndBesideASettingOfOneRound(t *testing.T) {
	run := speeds("x", []string{"0", "1", "2", "3", "4"},
		[]float64{100, 100, 100}, []float64{101, 101.1, 100.9}, []float64{90, 110, 100}, []float64{91, 111, 101}, []float64{100, 0, 0})
	sweep := &run.Sweeps[0]
	sweep.Factors = []record.Factor{{Name: "cpus", Levels: []string{"1", "2", "4"}}, {Name: "limit", Levels: []string{"quota", "none"}}}
	for i := range sweep.Settings {
		sweep.Settings[i].Levels = map[string]string{"cpus": sweep.Factors[0].Levels[i/2], "limit": sweep.Factors[1].Levels[i%2]}
	}
	a := Analyse(run)[0]
	for _, lucky := range []Change{a.Lines[1].Change, a.Effects[len(a.Effects)-1].Change} {
		if lucky.Low <= 0 || lucky.Verdict(a.Measure) != "noise" {
			t.Errorf("%s is called %s", lucky, lucky.Verdict(a.Measure))
		}
	}
}

func TestEffectOfOneFactorAmongTwo(t *testing.T) {
	run := speeds("x", []string{"0", "1", "2", "3"}, []float64{10, 20}, []float64{15, 30}, []float64{100, 200}, []float64{150, 300})
	sweep := &run.Sweeps[0]
	sweep.Factors = []record.Factor{{Name: "cpus", Levels: []string{"1", "8"}}, {Name: "limit", Levels: []string{"quota", "none"}}}
	for i := range sweep.Settings {
		sweep.Settings[i].Levels = map[string]string{"cpus": sweep.Factors[0].Levels[i/2], "limit": sweep.Factors[1].Levels[i%2]}
	}
	want := [][]string{{"cpus 8 against 1", "+900% (+900% to +900%)", "better"}, {"limit none against quota", "+50.0% (+50.0% to +50.0%)", "better"}}
	if got := Analyse(run)[0].EffectsTable().Rows; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %q", got)
	}
}

func TestCompareListsEveryDifferenceAndMatchesByLevel(t *testing.T) {
	a := speeds("threads", []string{"1", "2"}, []float64{100, 101, 99}, []float64{100, 120, 80})
	b := speeds("threads", []string{"2", "1", "4"}, []float64{105, 125}, []float64{80, 81}, []float64{1, 1})
	a.Setup, b.Setup = record.Facts{"machine: kernel": "6.1", "machine: CPUs": "2"}, record.Facts{"cluster: kernel": "6.8", "cluster: CPUs": "2", "cluster: kubelet": "1.34"}
	a.Sweeps[0].Implied, b.Sweeps[0].Implied = record.Facts{"limit": "pinned"}, record.Facts{"limit": "quota"}
	tables := Compare(a, b).Tables()
	want := [][]string{{"factor limit", "pinned", "quota"}, {"factor threads", "1, 2", "2, 1, 4"}, {"kernel", "6.1", "6.8"}, {"kubelet", "-", "1.34"}, {"rounds", "3", "2"}}
	if !slices.EqualFunc(tables[0].Rows, want, slices.Equal) {
		t.Errorf("the differences are %q", tables[0].Rows)
	}
	if rows := tables[1].Rows; len(rows) != 2 || !strings.HasPrefix(rows[0][3], "-19.5%") || rows[0][4] != "worse" || rows[1][4] != "noise" {
		t.Errorf("the figures are %q", rows)
	}
}

func TestAnyRunMakesAPageOfNumbersAndText(t *testing.T) {
	const hostile = `<script>x</script>"'&`
	testenv.Check(t, func(t *rapid.T) {
		rounds := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0.01, 1, 1, 7.5, 1e6}), 0, 3)
		run := speeds(hostile, []string{"a", hostile}, rounds.Draw(t, "first"), rounds.Draw(t, "second"))
		run.Title, run.Notes, run.Setup = hostile, []diag.Notice{{Message: hostile}}, record.Facts{hostile: hostile}
		run.Sweeps[0].Factors = append(run.Sweeps[0].Factors, record.Factor{Name: "cpus", Levels: []string{"", hostile}})
		run.Sweeps[0].Measure = rapid.SampledFrom(record.Measures).Draw(t, "measure").Name
		if rapid.Bool().Draw(t, "search") {
			run.Sweeps[0].Search = &record.Search{Reach: 1}
		}
		for i, serves := 0, rapid.Bool().Draw(t, "serves"); i < len(run.Trials); i++ {
			trial, v := &run.Trials[i], run.Trials[i].Jobs[0].FPS()
			if trial.Timeline = (record.Timeline{{Until: v, Busy: 100}}); serves {
				latency := []record.Percentile{{Percent: 50}, {Percent: 90, Milliseconds: v}, {Percent: 99, Milliseconds: v}}
				trial.Service = &record.Service{Usage: trial.Jobs[0].Usage, RequestRate: v, HitRate: new(100.0), FPS: new(0.0), Latency: latency, Note: hostile}
			}
		}
		var page strings.Builder
		if err := WriteHTML(&page, run); err != nil {
			t.Fatal(err)
		}
		for _, wrong := range []string{"<script", "NaN", "Inf", "%!", `width="-`} {
			if at := strings.Index(page.String(), wrong); at >= 0 {
				t.Fatalf("the page has %s", page.String()[max(0, at-200):at+len(wrong)])
			}
		}
	})
}

func TestFigure(t *testing.T) {
	for v, want := range map[float64]string{0: "0", 0.01234: "0.012", 1.234: "1.23", 12.34: "12.3", 99.96: "100", 12345.6: "12,346", math.Inf(1): ""} {
		if got := Figure(v); got != want {
			t.Errorf("%v is written %q, want %q", v, got, want)
		}
	}
}
