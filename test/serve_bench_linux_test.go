package test

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"headroom/internal/lab/stats"
	"headroom/internal/serve/database"
	"headroom/internal/serve/resource"
	"headroom/test/servetest"
	"headroom/test/testenv"
)

// These are what "make bench-serve" runs, on bin/headroom. docs/design/performance.md has the method and the figures.

var (
	benchSize   = flag.Int("size", 100_000, "the files in the library and the jobs in the history of BenchmarkServerAtScale")
	benchIdle   = flag.Duration("idle", 3*time.Minute, "how long BenchmarkServerAtScale leaves the server alone")
	benchRounds = flag.Int("rounds", 30, "the rounds of BenchmarkServerAgainstEncode")
	benchWork   = flag.String("sources", "film,clips", "what that encodes")
)

func built() string { return filepath.Join(testenv.Root(), "bin", "headroom") }

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func writeClip(b *testing.B, path, source string, options ...string) {
	b.Helper()
	check(b, exec.Command("ffmpeg", slices.Concat([]string{"-v", "error", "-f", "lavfi", "-i", source}, options, []string{path})...).Run())
}

func showName(n int) string {
	return fmt.Sprintf("Show %d (%d)/Season %d/Show %d - S%02dE%02d - An episode's title 1080p", n/100, 1980+n/100%40, n/20%5+1, n/100, n/20%5+1, n%20+1)
}

// probedShare is the one in so many files that is a video. A rule on its size spares the others an ffprobe of a twentieth of a second each.
const probedShare = 100

func writeLibrary(b *testing.B, dir string, video []byte) {
	for n := range *benchSize {
		path, content := filepath.Join(dir, showName(n)+".mkv"), []byte("x")
		if n%probedShare == 0 {
			content = video
		}
		check(b, os.MkdirAll(filepath.Dir(path), 0o755))
		check(b, os.WriteFile(path, content, 0o644))
	}
}

// growHistory copies the rows of jobs that have really run, each time for another file.
func growHistory(b *testing.B, data string) {
	db, err := database.Open(b.Context(), data)
	check(b, err)
	defer db.Close()
	names := make([]string, *benchSize)
	for n := range names {
		names[n] = "library/" + showName(n)
	}
	list, _ := json.Marshal(names)
	_, err = db.Writer.Exec(`INSERT INTO jobs (id, state, rank, position, paused, library, attempts, created, started, ended, source_bytes, bytes, search, source, request, outcome)
		SELECT printf('%016x', key), state, rank, 0, 0, '', 1, created + key, started + key, ended + key, source_bytes, bytes, replace(search, 'model', lower(value)),
			CAST(replace(CAST(source AS TEXT), 'model', value) AS BLOB), replace(request, 'model', value), replace(outcome, 'model', value)
		FROM json_each(?) JOIN (SELECT * FROM jobs WHERE seq <= 2) ON seq = 1 + (key % 50 = 0)`, string(list))
	check(b, err)
}

// countingFFmpeg is one whose ffprobe notes each of its starts.
func countingFFmpeg(b *testing.B) (program string, probes func() int) {
	dir := b.TempDir()
	ffmpeg, err := exec.LookPath("ffmpeg")
	check(b, err)
	check(b, os.WriteFile(filepath.Join(dir, "ffmpeg"), []byte("#!/bin/sh\nexec "+ffmpeg+" \"$@\"\n"), 0o755))
	check(b, os.WriteFile(filepath.Join(dir, "ffprobe"), []byte("#!/bin/sh\necho >>\"$0.log\"\nexec ffprobe \"$@\"\n"), 0o755))
	return filepath.Join(dir, "ffmpeg"), func() int {
		log, _ := os.ReadFile(filepath.Join(dir, "ffprobe.log"))
		return len(log)
	}
}

// cpuTime is a process's own, to the nanosecond.
func cpuTime(b *testing.B, pid int) (total time.Duration) {
	threads, err := procfs.AllThreads(pid)
	check(b, err)
	for _, thread := range threads {
		stat, _ := thread.Schedstat()
		total += time.Duration(stat.RunningNanoseconds)
	}
	return total
}

// childrenTime is the CPU-seconds of those that a process has waited for.
func childrenTime(b *testing.B, pid int) float64 {
	process, err := procfs.NewProc(pid)
	check(b, err)
	stat, err := process.Stat()
	check(b, err)
	return float64(stat.CUTime+stat.CSTime) / 100
}

func BenchmarkServerAtScale(b *testing.B) {
	root, data := b.TempDir(), b.TempDir()
	program, probes := countingFFmpeg(b)
	flags := []string{"--root", root, "--ffmpeg", program, "--log-level", "error"}
	writeClip(b, filepath.Join(root, "model.mkv"), "testsrc2=s=128x72:d=2")
	check(b, os.WriteFile(filepath.Join(root, "model.avi"), []byte("no video"), 0o644))
	video, _ := os.ReadFile(filepath.Join(root, "model.mkv"))
	writeLibrary(b, filepath.Join(root, "library"), video)

	server := servetest.Run(b, built(), data, flags...)
	for _, source := range []string{"model.mkv", "model.avi"} {
		server.Await(server.Submit(resource.Request{Source: source, Output: "out/" + source + ".mp4"}).ID)
	}
	_, _ = server.Process.Signal(syscall.SIGTERM), server.Wait()
	growHistory(b, data)
	stored, err := os.Stat(filepath.Join(data, database.File))
	check(b, err)
	fmt.Printf("the history takes %d bytes a job\n", stored.Size()/int64(*benchSize))

	server = servetest.Run(b, built(), data, flags...)
	var library resource.Library
	settled := func() resource.LibraryStatus {
		servetest.Until(b, "the scan", func() bool {
			time.Sleep(200 * time.Millisecond)
			server.Do(http.MethodGet, "/v1/libraries/"+library.ID, nil, &library)
			return !library.Status.Scanning && library.Status.LastScan != nil && library.Status.Files.Skipped == *benchSize
		})
		return library.Status
	}
	began, before := time.Now(), probes()
	server.Do(http.MethodPost, "/v1/libraries", `{"source": "library", "output": "mirror", "settleSeconds": 0, "recipe": {"rules": [
		{"match": {"fileSize": {"under": "10kB"}}, "skip": true}, {"match": {"codec": "h264"}, "skip": true}]}}`, &library)
	settled()
	fmt.Printf("first scan: %.1f s, %d ffprobes\n", time.Since(began).Seconds(), probes()-before)
	peak := peakMemory(b, server)

	before = probes()
	_, _ = server.Process.Signal(syscall.SIGTERM), server.Wait()
	server = servetest.Run(b, built(), data, flags...)
	settled()
	var scans []float64
	scanning := cpuTime(b, server.Process.Pid)
	for range 5 {
		server.Do(http.MethodPost, "/v1/libraries/"+library.ID+"/scan", nil, nil)
		scans = append(scans, settled().LastScan.Seconds)
	}
	scanning = (cpuTime(b, server.Process.Pid) - scanning) / 5
	interval := library.Status.NextScan.Sub(library.Status.LastScan.Ended)
	fmt.Printf("a restart and 5 rescans: %d ffprobes; a rescan takes %.2f to %.2f s, with %.2f s of CPU, every %s\n",
		probes()-before, slices.Min(scans), slices.Max(scans), scanning.Seconds(), interval.Round(time.Minute))

	slowest := timeLists(server, library.ID)
	time.Sleep(10 * time.Second)
	idle := cpuTime(b, server.Process.Pid)
	time.Sleep(*benchIdle)
	waiting, rescanning := 100*(cpuTime(b, server.Process.Pid)-idle).Seconds()/benchIdle.Seconds(), 100*scanning.Seconds()/interval.Seconds()
	fmt.Printf("idle: %.4f%% of a CPU over %s, and %.4f%% for the rescans\n", waiting, *benchIdle, rescanning)

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(probes()-before), "rescan-ffprobes")
	b.ReportMetric(slowest, "slowest-list-ms")
	b.ReportMetric(max(peak, peakMemory(b, server)), "peak-MB")
	b.ReportMetric(waiting+rescanning, "idle-%CPU")
}

func peakMemory(b *testing.B, server servetest.Process) float64 {
	process, err := procfs.NewProc(server.Process.Pid)
	check(b, err)
	status, err := process.NewStatus()
	check(b, err)
	return float64(status.VmHWM) / 1e6
}

// timeLists gives the highest median, in milliseconds. A search for what is not there reads the whole index.
func timeLists(server servetest.Process, library string) (slowest float64) {
	const history = "/v1/jobs?state=succeeded,failed,cancelled"
	var first struct{ Next string }
	server.Do(http.MethodGet, history+"&search=show+3+s01", nil, &first)
	for _, path := range []string{
		"/v1/server", "/v1/jobs", "/v1/jobs?state=queued,running", history, history + "&limit=500", history + "&cursor=" + first.Next, "/v1/jobs?state=failed",
		"/v1/jobs?state=cancelled", "/v1/jobs?library=LIBRARY", history + "&search=show+3+s01e07", history + "&search=nothing", "/v1/jobs?search=nothing",
		"/v1/libraries", "/v1/libraries/LIBRARY/files", "/v1/libraries/LIBRARY/files?state=failed", "/v1/libraries/LIBRARY/files?search=nothing",
		"/v1/files?path=library", "/metrics",
	} {
		var times []float64
		for range 21 {
			began := time.Now()
			server.Do(http.MethodGet, strings.Replace(path, "LIBRARY", library, 1), nil, nil)
			times = append(times, time.Since(began).Seconds()*1000)
		}
		fmt.Printf("%6.1f ms (%.1f to %.1f)  %s\n", stats.Quantile(times, 0.5), slices.Min(times), slices.Max(times), path)
		slowest = max(slowest, stats.Quantile(times, 0.5))
	}
	return slowest
}

// BenchmarkServerAgainstEncode times each from the request to the end, while a client follows the events as the page does.
func BenchmarkServerAgainstEncode(b *testing.B) {
	root := b.TempDir()
	check(b, os.Mkdir(filepath.Join(root, "film"), 0o755))
	check(b, os.Mkdir(filepath.Join(root, "clips"), 0o755))
	writeClip(b, filepath.Join(root, "film", "0.mp4"), "testsrc2=s=1280x720:d=20", "-preset", "ultrafast")
	for n := range 5 {
		writeClip(b, filepath.Join(root, "clips", fmt.Sprint(n, ".mp4")), "testsrc2=s=1280x720:d=4", "-preset", "ultrafast")
	}
	server := servetest.Run(b, built(), b.TempDir(), "--root", root, "--log-level", "error")
	request, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, server.URL+"/v1/events", nil)
	request.Header.Set("Authorization", "Bearer "+server.Token)
	stream, err := http.DefaultClient.Do(request)
	check(b, err)
	defer stream.Body.Close()
	events, out := bufio.NewScanner(stream.Body), filepath.Join(root, "out")

	for folder := range strings.SplitSeq(*benchWork, ",") {
		sources, _ := filepath.Glob(filepath.Join(root, folder, "*"))
		var encoding float64 // the CPU-seconds of all ffmpegs so far
		arms := []func(){
			func() {
				cmd := exec.Command(built(), append([]string{"encode", "-o", out + "/"}, sources...)...)
				check(b, cmd.Start())
				check(b, unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil))
				encoding += childrenTime(b, cmd.Process.Pid)
				check(b, cmd.Wait())
			},
			func() {
				encoding -= childrenTime(b, server.Process.Pid)
				defer func() { encoding += childrenTime(b, server.Process.Pid) }()
				var batch []resource.Request
				for _, source := range sources {
					batch = append(batch, resource.Request{Source: source, Output: filepath.Join(out, filepath.Base(source)+".mkv")})
				}
				server.Do(http.MethodPost, "/v1/jobs/batch", map[string]any{"jobs": batch}, nil)
				for left := len(batch); left > 0; left -= strings.Count(events.Text(), `"state":"succeeded"`) {
					if !events.Scan() || strings.Contains(events.Text(), `"state":"failed"`) {
						b.Fatal(events.Text(), events.Err())
					}
				}
			},
		}
		var seconds, perCPUSecond [2][]float64
		for turn := range 2 * *benchRounds {
			arm := (turn + turn/2) % 2 // each goes first in every other round
			check(b, os.RemoveAll(out))
			began, before := time.Now(), encoding
			arms[arm]()
			took := time.Since(began).Seconds()
			seconds[arm], perCPUSecond[arm] = append(seconds[arm], took), append(perCPUSecond[arm], took/(encoding-before))
		}
		ratio := stats.PairedRatio(seconds[1], seconds[0])
		fmt.Printf("%s: encode takes %.1f s, and the server %s; for each CPU-second of ffmpeg, %s\n",
			folder, stats.Mean(seconds[0]).Estimate, ratio.Change(), stats.PairedRatio(perCPUSecond[1], perCPUSecond[0]).Change())
		b.ReportMetric(ratio.Estimate, folder+"-time/encode's")
	}
	b.ReportMetric(0, "ns/op")
}
