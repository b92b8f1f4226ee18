package study

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/lab/experiment/record"
	"headroom/test/testenv"
)

func parse(text string, overrides ...string) (*Study, error) {
	s, _, err := File{Path: "s.yaml", Text: []byte(text), Overrides: overrides, EncodeFlags: []string{"codec", "preset"}, CheckFlags: func(flags []string) error {
		if slices.Contains(flags, "--codec=h263") {
			return errors.New("no such codec")
		}
		return nil
	}}.Parse()
	return s, err
}

func mustParse(t interface{ Fatal(...any) }, text string, overrides ...string) *Study {
	s, err := parse(text, overrides...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

const (
	encoding = "encode:\n  command: enc -t {threads} {input} {output}\n"
	serving  = "service:\n  url: http://localhost/\n"
)

func TestFaultsHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		encoding + "factors:\n  cpus: 1\n  thraeds: [1]":          `s.yaml: line 5: unknown key "thraeds"; did you mean "threads"?`,
		encoding + "  sorces: a.mp4":                              `s.yaml: line 3: unknown key "sorces"; did you mean "sources"?`,
		encoding + "banana: 1":                                    `s.yaml: line 3: unknown key "banana"; the nearest is`,
		encoding + "factors:\n  limit:\n  - none\n  - qouta":      `s.yaml: line 6: unknown level "qouta"; did you mean "quota"?`,
		"encode:\n  flags:\n    perset: fast":                     `s.yaml: line 3: unknown key "perset"; did you mean "preset"?`,
		"encode:\n  flags: {codec: h263}":                         `s.yaml: line 2: flags: no such codec`,
		"encode:\n  command: enc {input} {ouptut}":                `s.yaml: line 2: unknown placeholder "ouptut"; did you mean "output"?`,
		"encode:\n  command: cat {input} | enc":                   `s.yaml: line 2: command: no shell runs it`,
		"encode:\n  command: [enc, {input}]":                      `s.yaml: line 2: command: YAML takes a value that starts with {`,
		"encode:\n  command: enc {input}\nfactors: {threads: 2}":  `s.yaml: line 3: threads would change nothing without {threads}`,
		encoding + "rounds: 2\nRounds: 3":                         `s.yaml: line 4: rounds is given twice`,
		encoding + "rounds: many":                                 `s.yaml: line 3: rounds: "many" is not a whole number`,
		encoding + "version: 2":                                   `s.yaml: line 3: version: this Headroom reads version 1`,
		encoding + "factors: {cpus: [0.5, 500m]}":                 `s.yaml: line 3: cpus: 0.5 is listed twice`,
		encoding + "factors: {cpus: .nan}":                        `s.yaml: line 3: cpus: ".nan" is not a number of CPUs`,
		encoding + "factors: {memory: 512}":                       `s.yaml: line 3: memory: 512 is 512 bytes`,
		encoding + "factors: {limit: quota}":                      `s.yaml: line 3: limit quota needs the factor cpus`,
		encoding + "factors: {wrk: 2x8}":                          `s.yaml: line 3: wrk would change nothing without a service`,
		encoding + "measure: p99":                                 `s.yaml: line 3: unknown measure "p99"`,
		encoding + "factors: {cpus: [1, 2]}\nsearch: {reach: 50}": `s.yaml: line 4: reach: "50" is not a throughput`,
		encoding + "factors: {cpus: 1}\nsearch: {reach: 50 fps}":  `s.yaml: line 4: a search chooses among the levels of cpus`,
		encoding + "\tfactors:":                                   `s.yaml: line 2: this is not YAML`,
		encoding + "---\nrounds: 1":                               `s.yaml: line 4: a second document`,
		serving:                                                   `s.yaml: a service needs a load`,
		serving + "factors: {wrk: 8x4}":                           `s.yaml: line 3: wrk: "8x4" is not threads x connections`,
		"service:\n  command: x\n  files: {../a: b}":              `s.yaml: line 1: service: the file "../a" would lie outside {dir}`,
		"builtin: nginx-and-x264\nload: {image: a}":               `s.yaml: the built-in workload sends its load`,
		encoding + "timeout: 1h30":                                `s.yaml: line 3: timeout: "1h30" is not a length of time`,
		encoding + "timeout: 1 30s":                               `s.yaml: line 3: timeout: "1 30s" is not a length of time`,
		encoding + "factors: {cpus: 0x1p1}":                       `s.yaml: line 3: cpus: "0x1p1" is not a number of CPUs`,
		"service:\n  values: {a: [enabled: no]}":                  `s.yaml: line 2: enabled: no could be text or a switch`,
		"service:\n  values: {replicas: 010}":                     `s.yaml: line 2: replicas: Kubernetes reads 010 as octal`,
		"service:\n  values: {image: {tag: 1.10}}":                `s.yaml: line 2: tag: the chart would not get 1.10`,
		"rounds: 3": `s.yaml: it needs one workload`,
		"":          `s.yaml: it is not a study`,
	} {
		if _, err := parse(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gave\n%v, want\n%s", text, err, want)
		}
	}
}

func TestAnySlipInAnyKeyOfTheExamplesIsPlaced(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(testenv.Root(), "examples", "studies", "*.yaml"))
	if len(files) < 10 {
		t.Fatalf("there are %d examples", len(files))
	}
	testenv.Check(t, func(t *rapid.T) {
		text, err := os.ReadFile(rapid.SampledFrom(files).Draw(t, "file"))
		if err != nil {
			t.Fatal(err)
		}
		mustParse(t, string(text))
		lines := strings.Split(string(text), "\n")
		var keyed []int
		for i, line := range lines {
			// Deeper keys may be a chart's own.
			if key, _, found := strings.Cut(strings.TrimPrefix(line, "  "), ":"); found && len(key) > 3 && !strings.ContainsAny(key, " #") {
				keyed = append(keyed, i)
			}
		}
		at := rapid.SampledFrom(keyed).Draw(t, "line")
		key, _, _ := strings.Cut(strings.TrimSpace(lines[at]), ":")
		i := rapid.IntRange(0, len(key)-2).Draw(t, "letter")
		slip := rapid.SampledFrom([]string{key[:i] + key[i+1:], key[:i] + "q" + key[i:], key[:i] + "q" + key[i+1:], key[:i] + key[i+1:i+2] + key[i:i+1] + key[i+2:]}).Draw(t, "slip")
		lines[at] = strings.Replace(lines[at], key, slip, 1)
		want := fmt.Sprintf("s.yaml: line %d: unknown key %q; did you mean %q?", at+1, slip, key)
		if _, err := parse(strings.Join(lines, "\n")); slip != key && (err == nil || err.Error() != want) {
			t.Fatalf("got %v, want %s", err, want)
		}
	})
}

func TestAFileAsPeopleSaveItIsTheSameStudy(t *testing.T) {
	const tidy = encoding + "factors:\n  cpus: [0.5, 2]\n  limit: quota\n  workersPerPod: 2\n  memory: 1Gi\n"
	want := mustParse(t, tidy).Design()
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(tidy, "\n", "\r\n"),
		"---\nTitle: other\nrounds: 9\n" + encoding + "Factors:\n  memory: 1 Gi\n  workers_per_pod: '02'\n  CPUs: [500m, 2.0]\n  limit: [Quota]\n---\n",
	} {
		if got := mustParse(t, text).Design(); got != want {
			t.Errorf("%q is another design", text)
		}
	}
	if mustParse(t, tidy, "factors.cpus=[0.5, 3]").Design() == want || mustParse(t, tidy, "encode.jobs=2").Design() == want {
		t.Error("an override left the design as it was")
	}
}

func TestWhatTheLevelsDoNotShowIsRecorded(t *testing.T) {
	if got := mustParse(t, encoding+"factors: {cpus: [0.5, 2]}").Sweeps[0].Implied["limit"]; got != "quota" {
		t.Errorf("the default limit is recorded as %q", got)
	}
	const chart = "service: {chart: edge, url: 'http://{host}/', selector: a=b}\nfactors: {where: cluster, rate: 1, values: [big: {replicas: 2}]}"
	s := mustParse(t, chart)
	if got := s.Sweeps[0].Implied["values big"]; got != `{"replicas":2}` {
		t.Errorf("the values are recorded as %q", got)
	}
	for _, more := range []string{"\ncluster: {nodes: 3}", "\nload: {annotations: {network: second}}"} {
		if mustParse(t, chart+more).Design() == s.Design() {
			t.Errorf("%q leaves the design as it was", more)
		}
	}
}

func TestEverySourceIsEncodedOrTheStudyIsRefused(t *testing.T) {
	const three = encoding + "  sources: [a.mp4, b.mp4, c.mp4]\n"
	for rest, want := range map[string]string{
		"": "3 jobs, many true, 0 notes",
		"factors: {sources: many, concurrency: [1, 3]}": "3 jobs, many true, 0 notes",
		"factors: {concurrency: [3, 6]}":                "1 jobs, many true, 0 notes",
		"factors: {cpus: 1, concurrency: fill}":         "3 jobs, many true, 0 notes",
		"factors: {sources: [one, many]}":               "3 jobs, many false, 0 notes",
		"  jobs: 4":                                     "4 jobs, many true, 1 notes",
		"  jobs: 2":                                     "s.yaml: line 4: jobs: at a concurrency of 1, a trial would encode only 2 of the 3",
		"factors: {sources: one}":                       "s.yaml: line 3: with the factor sources: one, only the first of these 3",
	} {
		s, err := parse(three + rest)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%d jobs, many %t, %d notes", s.Encode.Jobs, s.Sweeps[0].Setting(0).Many, len(s.Notes()))
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", rest, got, want)
		}
	}
	filling := mustParse(t, three+"  jobs: 1\nfactors: {cpus: 1, limit: quota, concurrency: fill}").Sweeps[0].Setting(0)
	for cpus, refused := range map[float64]bool{2: true, 3: false} {
		if _, err := filling.Spread([]Node{{CPUs: cpus}}); (err != nil) != refused {
			t.Errorf("on %g CPUs: %v", cpus, err)
		}
	}
}

func TestWhatNoSettingUsesIsNoted(t *testing.T) {
	const swept = encoding + "factors: {cpus: 1}\nsweeps: [factors: {cpus: 2}]"
	for text, want := range map[string]string{
		encoding + "  sources: a.mp4\n  generate: {height: 180}": "encode.generate.height is not used, since there are sources",
		encoding + "load: {duration: 5s}":                        "load is not used",
		encoding + "cluster: {nodes: 2}":                         "cluster is not used",
		encoding + "factors: {workersPerPod: [1, 2]}":            "The factor workersPerPod changes nothing",
		serving + "factors: {wrk: 1x1, rate: 5}":                 "The factor rate changes nothing",
		serving + "factors: {wrk: 1x1}\nload: {connections: 5}":  "load.connections is not used",
		swept: "factors.cpus is not used, since each sweep has its own",
		encoding + "measure: jobs\nsearch: {reach: 5 fps}\nfactors: {cpus: [1, 2]}": "A search for 5 fps goes by the measure fps, not jobs",
	} {
		if notes := mustParse(t, text).Notes(); len(notes) != 1 || !strings.HasPrefix(notes[0].Message, want) {
			t.Errorf("%q: got %q, want %s", text, notes, want)
		}
	}
	if _, err := parse(swept, "factors.cpus=4"); err == nil || !strings.Contains(err.Error(), "--set factors.cpus would change nothing") {
		t.Errorf("got %v", err)
	}
	files, _ := filepath.Glob(filepath.Join(testenv.Root(), "examples", "studies", "*.yaml"))
	for _, file := range files {
		if text, _ := os.ReadFile(file); len(mustParse(t, string(text)).Unused) > 0 {
			t.Errorf("%s: %q", file, mustParse(t, string(text)).Unused)
		}
	}
}

func TestSweepsOverrideTheSharedFactors(t *testing.T) {
	s := mustParse(t, encoding+"factors: {cpus: 6}\nsweeps:\n- factors: {threads: [auto, cpus, 8]}\n- factors: {cpus: [2, 0.5], output: [written, discarded]}", "sweeps.1.title=Threads")
	var got []string
	for _, sweep := range s.Sweeps {
		for i, described := range sweep.Settings {
			setting := sweep.Setting(i)
			got = append(got, fmt.Sprint(sweep.Title, ": ", described.Name, ": ", setting.Limit, " ", ExpandCommand(s.Encode.Command[:3], setting.Placeholders()), setting.Discard))
		}
	}
	want := []string{
		"Threads: threads auto: pinned [enc] false", "Threads: threads cpus: pinned [enc -t 6] false", "Threads: threads 8: pinned [enc -t 8] false",
		"Sweep 2: cpus 2, output written: quota [enc -t 2] false", "Sweep 2: cpus 2, output discarded: quota [enc -t 2] true",
		"Sweep 2: cpus 0.5, output written: quota [enc -t 1] false", "Sweep 2: cpus 0.5, output discarded: quota [enc -t 1] true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestAValueIsNeverExpandedOrSplit(t *testing.T) {
	got := ExpandCommand([]string{"enc", "-i", "{input}", "-p", "pools={threads}", "--n={threads}", "${input}", "%{pts}"}, map[string]string{"input": "a {threads} b", "threads": ""})
	if want := []string{"enc", "-i", "a {threads} b", "${input}", "%{pts}"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// play runs a study on paper, and may stop after any trial, as an interrupt does.
func play(t *rapid.T, s *Study, fps func(Setting) float64) (run record.Run, order []Turn) {
	run = record.Run{Rounds: s.Rounds, Sweeps: []record.Sweep{s.Sweeps[0].Sweep}}
	for turns := s.Next(run); len(turns) > 0; turns = s.Next(run) {
		for _, turn := range turns[:rapid.IntRange(1, len(turns)).Draw(t, "until")] {
			outcome := record.Outcome{Service: &record.Service{FPS: new(fps(s.Sweeps[0].Setting(turn.Setting)))}}
			run.Trials = append(run.Trials, record.Trial{Setting: run.Sweeps[0].Settings[turn.Setting].Name, Round: turn.Round, Outcome: outcome})
			order = append(order, turn)
		}
	}
	return run, order
}

func TestEachRoundHasEverySettingOnceAndStartsEachPodOnce(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		s := mustParse(t, encoding+"factors: {where: cluster, cpus: [1, 2, 3], threads: [1, 2]}", fmt.Sprint("rounds=", rapid.IntRange(1, 6).Draw(t, "rounds")))
		_, order := play(t, s, func(Setting) float64 { return 1 })
		if len(order) != 6*s.Rounds {
			t.Fatalf("%d trials ran", len(order))
		}
		var previous []int
		for round, turns := range slices.Collect(slices.Chunk(order, 6)) {
			var settings []int
			var shapes []string
			for _, turn := range turns {
				if settings, shapes = append(settings, turn.Setting), append(shapes, s.Sweeps[0].Setting(turn.Setting).Shape()); turn.Round != round+1 {
					t.Fatalf("the rounds are mixed: %v", order)
				}
			}
			if slices.Reverse(previous); round%2 == 1 && !slices.Equal(previous, settings) {
				t.Fatalf("round %d does not mirror the one before: %v", round+1, order)
			}
			if previous = slices.Clone(settings); len(slices.Compact(shapes)) != 3 || len(slices.Compact(slices.Sorted(slices.Values(settings)))) != 6 {
				t.Fatalf("round %d is %v", round+1, settings)
			}
		}
	})
}

func TestSearchFindsTheFewestCPUsInFewSteps(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		reach := rapid.IntRange(1, 350).Draw(t, "reach")
		s := mustParse(t, encoding+"rounds: 2\nfactors: {cpus: [16, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15], threads: [10, 20]}", fmt.Sprintf("search.reach=%d fps", reach))
		run, order := play(t, s, func(s Setting) float64 { return s.CPUs * float64(s.Threads) })
		for i, f := range run.Findings(0) {
			each, got := 10*(i+1), "none"
			want := fmt.Sprint((reach + each - 1) / each)
			if reach > 16*each {
				want = "none"
			}
			if f.Fewest != nil {
				got = f.Fewest.Levels["cpus"]
			}
			if got != want || len(order) > 2*2*5 {
				t.Fatalf("%s: %s CPUs after %d trials, want %s", f.Name, got, len(order), want)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(encoding + "factors: &f {cpus: [1, 2]}\nsweeps: [{factors: *f, search: {reach: 90%}}]")
	f.Add("service: {chart: c, url: 'http://{host}', values: &v {a: *v}}\nfactors: {values: [a: {b: 1}], rate: 1}")
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := parse(text); err == nil && (len(s.Sweeps) == 0 || len(s.Sweeps[0].Settings) == 0) {
			t.Error("a study with no setting was accepted")
		}
	})
}
