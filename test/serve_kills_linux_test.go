package test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"

	"headroom/internal/serve/resource"
	"headroom/test/servetest"
)

var serverKills = flag.Int("kills", 50, "how often TestAKilledServerLosesNothing kills it")

// order is a job as its sender knows it.
type order struct {
	resource.Request
	// result is where its output is to be, and before what was there, or in its source if that is to be replaced.
	result string
	before []byte
	// id is empty until the server has accepted it. A file that is put into a library never has one.
	id string
}

// killRig has a root with a folder for the jobs that are sent, and one that is a library.
type killRig struct {
	t               *testing.T
	root, data, url string
	clips           map[string][]byte
	orders          []*order

	mu sync.Mutex
	// published counts how often each name has got a file, and told has the IDs of each job's webhooks.
	published map[string]int
	told      map[string][]string
}

const killFrames = 30

var killRecipe = resource.Recipe{RawMessage: []byte(`{"video": {"codec": "h264", "preset": "ultrafast"}, "chunk": "1s"}`)}

func newKillRig(t *testing.T) *killRig {
	k := &killRig{t: t, root: t.TempDir(), data: t.TempDir(), clips: map[string][]byte{}, published: map[string]int{}, told: map[string][]string{}}
	for _, extension := range []string{".mkv", ".avi"} {
		path := filepath.Join(t.TempDir(), "in"+extension)
		run(t, "ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=128x72:r=10:d=3", "-c:v", "mjpeg", "-q:v", "2", path)
		k.clips[extension] = read(t, path)
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { watcher.Close() })
	for _, dir := range []string{"sent", "library"} {
		if err := errors.Join(os.Mkdir(filepath.Join(k.root, dir), 0o755), watcher.Add(filepath.Join(k.root, dir))); err != nil {
			t.Fatal(err)
		}
	}
	go func() {
		for event := range watcher.Events {
			if event.Has(fsnotify.Create) {
				k.count(event.Name, 1)
			}
		}
	}()
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var payload struct{ Data struct{ ID string } }
		if json.NewDecoder(r.Body).Decode(&payload) == nil {
			k.mu.Lock()
			defer k.mu.Unlock()
			k.told[payload.Data.ID] = append(k.told[payload.Data.ID], r.Header.Get("webhook-id"))
		}
	}))
	t.Cleanup(receiver.Close)
	k.url = receiver.URL
	return k
}

func (k *killRig) count(name string, more int) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.published[name] += more
	return k.published[name]
}

func (k *killRig) flags() []string {
	return []string{"--root", k.root, "--allow-host", strings.TrimPrefix(k.url, "http://"), "--log-level", "warn"}
}

func (k *killRig) put(path string, data []byte) {
	k.count(path, -1)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		k.t.Error(err)
	}
}

// add prepares each kind of job in turn: to a new name, over a file, and in place of its source under that name or another, sent or watched.
func (k *killRig) add() {
	n := len(k.orders)
	kind := n % 6
	stem := filepath.Join(k.root, []string{"sent", "library"}[kind/4], fmt.Sprint(n))
	extension := []string{".mkv", ".avi"}[kind%2]
	o := &order{result: stem + ".mkv", before: k.clips[extension]}
	o.Request = resource.Request{Source: stem + extension, Recipe: killRecipe, Webhook: k.url, IdempotencyKey: stem, Policy: resource.Policy{Replace: kind >= 2}}
	k.put(o.Source, o.before)
	if !o.Replace {
		o.result, o.before = stem+".mp4", nil
		if o.Output, o.Overwrite = o.result, kind == 1; o.Overwrite {
			o.before = []byte("an earlier file")
			k.put(o.Output, o.before)
		}
	}
	k.orders = append(k.orders, o)
}

func (o *order) watched() bool { return filepath.Base(filepath.Dir(o.Source)) == "library" }

// send repeats each request that has had no answer, as any client would.
func (k *killRig) send(c servetest.Client) {
	for _, o := range k.orders {
		if o.id != "" || o.watched() {
			continue
		}
		var job resource.Job
		if err := c.Try(http.MethodPost, "/v1/jobs", o.Request, &job); errors.As(err, new(*servetest.Refusal)) {
			k.t.Errorf("%s: %v", o.Source, err)
		}
		o.id = job.ID
	}
	k.resume(c)
}

// resume undoes the pause of a job that has met several kills in a row, and so might be their cause.
func (k *killRig) resume(c servetest.Client) {
	var queued resource.JobList
	_ = c.Try(http.MethodGet, "/v1/jobs?state=queued", nil, &queued) // the server may be dead by now
	for _, job := range queued.Jobs {
		if job.Paused {
			_ = c.Try(http.MethodPost, "/v1/jobs/"+job.ID+"/resume", nil, nil)
		}
	}
}

// unpublished also checks that no file has gone without its output having come.
func (k *killRig) unpublished() (count int) {
	for _, o := range k.orders {
		old := map[bool]string{true: o.Source, false: o.result}[o.Replace]
		held, _ := os.ReadFile(old)
		if made, _ := os.ReadFile(o.result); len(made) > 0 && !bytes.Equal(made, o.before) {
			continue
		} else if !bytes.Equal(held, o.before) {
			k.t.Fatalf("%s is lost", old)
		}
		count++
	}
	return count
}

func TestAKilledServerLosesNothing(t *testing.T) {
	onlyOnce(t)
	k, random := newKillRig(t), rand.New(rand.NewPCG(1, 1))
	// The kills are spread over the life of a server that does two jobs, however fast this machine is.
	began := time.Now()
	server := servetest.Run(t, "headroom", k.data, k.flags()...)
	startup := time.Since(began)
	server.Do(http.MethodPost, "/v1/libraries", resource.LibrarySettings{
		Source: "library", Recipe: killRecipe, Policy: resource.Policy{Replace: true}, Priority: resource.Normal, SettleSeconds: new(0.01),
	}, nil)
	k.add()
	k.add()
	k.send(server.Client)
	server.Await(k.orders[1].id)
	life := time.Since(began)
	_, _ = server.Process.Kill(), server.Wait()

	for range *serverKills - 1 {
		for k.unpublished() < 3 {
			k.add()
		}
		moment, arrival := time.Duration(random.Int64N(int64(life))), random.Float64()
		if moment < startup {
			cmd := servetest.Command(t, "headroom", k.data, k.flags()...)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			time.Sleep(moment)
			_, _ = cmd.Process.Kill(), cmd.Wait()
			continue
		}
		server = servetest.Run(t, "headroom", k.data, k.flags()...)
		time.AfterFunc(moment-startup, func(p *os.Process) func() { return func() { _ = p.Kill() } }(server.Process))
		time.Sleep(time.Duration(arrival * float64(moment-startup)))
		k.send(server.Client)
		if err := server.Wait(); err == nil || err.Error() != "signal: killed" {
			t.Fatalf("the server ended by itself: %v", err)
		}
	}
	server = servetest.Run(t, "headroom", k.data, k.flags()...)
	k.send(server.Client)
	k.checkEnd(server.Client)
}

func (k *killRig) checkEnd(c servetest.Client) {
	t := k.t
	servetest.Until(t, "every job to end", func() bool {
		k.resume(c)
		jobs := c.List("limit=500")
		for _, job := range jobs {
			if job.State == resource.Failed {
				t.Fatalf("%s failed in attempt %d: %+v", job.Source, job.Attempts, job.Error)
			}
		}
		return len(jobs) >= min(len(k.orders), 500) && !slices.ContainsFunc(jobs, func(job resource.Job) bool { return !job.State.Ended() })
	})
	var names []string
	attempts, reused := 0, 0
	for _, o := range k.orders {
		jobs := c.List("search=" + o.Source)
		if len(jobs) != 1 || !o.watched() && jobs[0].ID != o.id {
			t.Fatalf("%s was accepted as %q, and has the jobs %+v", o.Source, o.id, jobs)
		}
		job := jobs[0]
		if job.State != resource.Succeeded || job.Made != 1 || job.Bytes != int64(len(read(t, o.result))) || job.Results[0].Replaced != o.Replace {
			t.Fatalf("%s is %s after %d attempts: %+v", o.Source, job.State, job.Attempts, job.Outcome)
		}
		if frames, times := len(probe(t, o.result, "packet=pts")), k.count(o.result, 0); frames != killFrames || times != 1 {
			t.Errorf("%s has %d frames, and was published %d times", o.result, frames, times)
		}
		if names = append(names, o.result); !o.Replace {
			names = append(names, o.Source)
		}
		servetest.Until(t, "the webhook of "+o.Source, func() bool {
			k.mu.Lock()
			defer k.mu.Unlock()
			if ids := slices.Compact(k.told[o.id]); len(ids) > 1 {
				t.Errorf("%s ended more than once: %v", o.Source, ids)
			}
			return o.watched() || len(k.told[o.id]) > 0
		})
		attempts, reused = attempts+job.Attempts, reused+job.Results[0].Reused
	}
	found, _ := filepath.Glob(filepath.Join(k.root, "*", "*"))
	if left := slices.DeleteFunc(found, func(name string) bool { return slices.Contains(names, name) }); len(left) > 0 {
		t.Errorf("these are left: %v", left)
	}
	if t.Logf("%d kills: %d jobs took %d attempts, and reused %d chunks", *serverKills, len(k.orders), attempts, reused); reused == 0 {
		t.Error("no kill came after a chunk")
	}
}
