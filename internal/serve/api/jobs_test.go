package api

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
)

func TestAJobIsSubmittedAndSteered(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	created := r.do("POST", "/v1/jobs", "\ufeff"+`{"source": "clip.mkv", "output": "out.mp4", "recipe": {"video": {"crf": 30}}, "paused": true}`)
	job := decoded[resource.Job](t, created, http.StatusCreated)
	if job.State != resource.Queued || job.Source != filepath.Join(r.root, "clip.mkv") || !strings.Contains(created.text, `"crf":30`) {
		t.Errorf("the job is %s", created.text)
	} else if at := must(created.Location()); at.Path != "/v1/jobs/"+job.ID {
		t.Errorf("it is said to be at %s", at)
	}
	act := func(action, body string) resource.Job {
		t.Helper()
		return decoded[resource.Job](t, r.do("POST", "/v1/jobs/"+job.ID+"/"+action, body), http.StatusOK)
	}
	if moved := act("move", `{"priority": "high"}`); moved.Priority != resource.High {
		t.Errorf("moved, it is %s", moved.Priority)
	}
	act("resume", "")
	r.await(job.ID, func(job resource.Job) bool { return job.State == resource.Running })
	if p := decoded[resource.Problem](t, r.do("DELETE", "/v1/jobs/"+job.ID, ""), http.StatusConflict); p.Code != diag.Conflict {
		t.Errorf("deleting it as it runs: %+v", p)
	}
	act("pause", "")
	r.await(job.ID, func(job resource.Job) bool { return job.Waiting == resource.WaitsPaused })
	act("cancel", "")
	r.await(job.ID, func(job resource.Job) bool { return job.State == resource.Cancelled })
	act("retry", "")
	r.outcomes <- resource.Outcome{Made: 1}
	r.await(job.ID, func(job resource.Job) bool { return job.State == resource.Succeeded })
	if deleted := r.do("DELETE", "/v1/jobs/"+job.ID, ""); deleted.StatusCode != http.StatusNoContent {
		t.Errorf("deleting it: %s", deleted.text)
	}
	decoded[resource.Problem](t, r.do("GET", "/v1/jobs/"+job.ID, ""), http.StatusNotFound)
}

func TestAKeyGivesOneJob(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	const request = `{"source": "clip.mkv", "output": "out.mp4"}`
	first := r.submit(`, "idempotencyKey": "k1"`)
	batch := decoded[resource.JobList](t, r.do("POST", "/v1/jobs/batch", `{"jobs": [`+request+`,`+request+`]}`, "Idempotency-Key", "b"), http.StatusCreated)
	if err := os.Remove(first.Source); err != nil { // as a job that replaces does
		t.Fatal(err)
	}
	for _, key := range []string{"k1", `"k1"`} {
		if again := decoded[resource.Job](t, r.do("POST", "/v1/jobs", request, "Idempotency-Key", key), http.StatusOK); again.ID != first.ID {
			t.Errorf("the key %s gave another job", key)
		}
	}
	again := decoded[resource.JobList](t, r.do("POST", "/v1/jobs/batch", `{"jobs": [`+request+`,`+request+`]}`, "Idempotency-Key", "b"), http.StatusOK)
	if !slices.Equal(ids(again), ids(batch)) || batch.Jobs[0].ID == batch.Jobs[1].ID {
		t.Errorf("the batch gave %v, and then %v", ids(batch), ids(again))
	}
	other := decoded[resource.Problem](t, r.do("POST", "/v1/jobs", `{"source": "other.mkv", "output": "out.mp4", "idempotencyKey": "k1"}`), http.StatusConflict)
	if other.Field != "idempotencyKey" || other.Item != nil {
		t.Errorf("another request with the key: %+v", other)
	}
	decoded[resource.Problem](t, r.do("POST", "/v1/jobs", `{"source": "a", "idempotencyKey": "k1"}`, "Idempotency-Key", "k2"), http.StatusUnprocessableEntity)
	if totals := must(r.queue.Totals(t.Context())); totals.Queued+totals.Running != 3 {
		t.Errorf("there are %+v", totals)
	}
}

func ids(list resource.JobList) (all []string) {
	for _, job := range list.Jobs {
		all = append(all, job.ID)
	}
	return all
}

func batchOf(requests ...string) string { return `{"jobs": [` + strings.Join(requests, ",") + `]}` }

func TestABatchIsAllOrNone(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	const good = `{"source": "clip.mkv", "output": "out.mp4"}`
	r.submit(`, "idempotencyKey": "taken", "paused": true`)
	for bad, field := range map[string]string{
		`{"source": "absent.mkv", "output": "out.mp4"}`:                        "jobs[2].source",
		`{"source": "clip.mkv", "output": "../out.mp4"}`:                       "jobs[2].output",
		`{"source": "clip.mkv", "output": "out.mp4", "priority": "now"}`:       "jobs[2].priority",
		`{"source": "clip.mkv", "output": "o.mp4", "idempotencyKey": "taken"}`: "jobs[2].idempotencyKey",
	} {
		a := r.do("POST", "/v1/jobs/batch", batchOf(good, good, bad, good))
		if p := decoded[resource.Problem](t, a, a.StatusCode); p.Field != field || p.Item == nil || *p.Item != 2 || !strings.Contains(p.Message, "jobs[2]") {
			t.Errorf("%s: %s", bad, a.text)
		}
	}
	large := decoded[resource.Problem](t, r.do("POST", "/v1/jobs/batch", batchOf(slices.Repeat([]string{good}, mostBatchJobs+1)...)), http.StatusRequestEntityTooLarge)
	if totals := must(r.queue.Totals(t.Context())); totals.Queued != 1 || totals.Running != 0 || large.Code != diag.LimitExceeded {
		t.Errorf("there are %+v, and the large batch gave %+v", totals, large)
	}
}

func TestListsArePagedAndFiltered(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	done := r.finish(resource.Outcome{Made: 1})
	var requests []string
	for i := range 7 {
		requests = append(requests, fmt.Sprintf(`{"source": "clip.mkv", "output": "out %d.mp4", "paused": true, "priority": %q}`, i, []string{"low", "high"}[i%2]))
	}
	sent := ids(decoded[resource.JobList](t, r.do("POST", "/v1/jobs/batch", batchOf(requests...)), http.StatusCreated))
	for query, want := range map[string][]string{
		"state=queued,running":          {sent[1], sent[3], sent[5], sent[0], sent[2], sent[4], sent[6]},
		"state=succeeded,queued":        {sent[6], sent[5], sent[4], sent[3], sent[2], sent[1], sent[0], done.ID},
		"state=queued&priority=high":    {sent[1], sent[3], sent[5]},
		"state=succeeded,failed":        {done.ID},
		"search=OUT+4.mp4&state=queued": {sent[4]},
		"library=none":                  nil,
	} {
		var got []string
		for cursor := ""; ; {
			a := r.do("GET", "/v1/jobs?limit=2&"+query+"&cursor="+cursor, "")
			list := decoded[resource.JobList](t, a, http.StatusOK)
			if list.Jobs == nil || len(list.Jobs) > 2 {
				t.Errorf("%s: a page is %s", query, a.text)
			}
			if got, cursor = append(got, ids(list)...), list.Next; cursor == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s lists %v, not %v", query, got, want)
		}
	}
}

func TestEveryErrorHasACodeAndAField(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	job := func(more string) string { return `{"source": "clip.mkv", "output": "out.mp4", ` + more + `}` }
	for _, c := range []struct {
		request, body string
		status        int
		code          diag.Code
		field, says   string
	}{
		{"GET /v1/nothing", "", 404, diag.NotFound, "", "/openapi.json"},
		{"GET //v1/jobs", "", 404, diag.NotFound, "", "no route"},
		{"GET /v1/jobs/../server", "", 404, diag.NotFound, "", "no route"},
		{"GET /v1/jobs/absent", "", 404, diag.NotFound, "", "absent"},
		{"GET /v1/events?job=absent", "", 404, diag.NotFound, "", "absent"},
		{"PATCH /v1/settings", "{}", 405, diag.InvalidRequest, "", "GET, HEAD, PUT"},
		{"GET /assets/absent.js", "", 404, diag.NotFound, "", "no route"},
		{"GET /v1/jobs?limit=0", "", 422, diag.InvalidRequest, "limit", ">= 1"},
		{"GET /v1/jobs?limit=many", "", 422, diag.InvalidRequest, "limit", "integer"},
		{"GET /v1/jobs?state=done", "", 422, diag.InvalidRequest, "state[0]", "succeeded"},
		{"GET /v1/jobs?stat=failed", "", 422, diag.InvalidRequest, "stat", `did you mean "state"?`},
		{"GET /v1/jobs?state=failed&state=queued", "", 422, diag.InvalidRequest, "state", "commas"},
		{"GET /v1/jobs?cursor=x", "", 422, diag.InvalidRequest, "cursor", "start again"},
		{"PUT /v1/settings", `{"hours": "sometimes"}`, 422, diag.InvalidRequest, "hours", "sometimes"},
		{"POST /v1/jobs", "", 400, diag.InvalidRequest, "", "no body"},
		{"POST /v1/jobs", `{"source": "https://me:hunter2@127.0.0.1/a.mkv"`, 400, diag.InvalidRequest, "", "not JSON"},
		{"POST /v1/jobs", job("\"container\": \"\xe9\""), 400, diag.InvalidRequest, "", "UTF-8"},
		{"POST /v1/jobs", `[]`, 422, diag.InvalidRequest, "", "expected object"},
		{"POST /v1/jobs", `{"output": "out.mp4"}`, 422, diag.InvalidRequest, "source", "is missing"},
		{"POST /v1/jobs", `{"sorce": "clip.mkv"}`, 422, diag.InvalidRequest, "sorce", `did you mean "source"?`},
		{"POST /v1/jobs", job(`"priority": "low", "Priority": "x"`), 422, diag.InvalidRequest, "Priority", `did you mean "priority"?`},
		{"POST /v1/jobs", job(`"crf": 20`), 422, diag.InvalidRequest, "crf", "`recipe.video.crf`"},
		{"POST /v1/jobs", job(`"overwrite": "https://me:hunter2@127.0.0.1/"`), 422, diag.InvalidRequest, "overwrite", "boolean"},
		{"POST /v1/jobs", job(`"recipe": {"video": {"crf": 200}}`), 422, diag.InvalidRecipe, "recipe.video.crf", "200"},
		{"POST /v1/jobs", job(`"recipe": {"video": {"cfr": 20}}`), 422, diag.InvalidRecipe, "recipe", "crf"},
		{"POST /v1/jobs", job(`"recipe": "wbe"`), 422, diag.InvalidRecipe, "recipe", "web"},
		{"POST /v1/jobs", job(`"recipe": "` + strings.Repeat("x", mostBodyBytes) + `"`), 413, diag.LimitExceeded, "", "1048576 bytes"},
		{"POST /v1/jobs", `{"source": "absent.mkv", "output": "out.mp4"}`, 422, diag.SourceNotFound, "source", "absent.mkv"},
		{"POST /v1/jobs", `{"source": "../clip.mkv", "output": "out.mp4"}`, 403, diag.OutsideRoots, "source", "below a root"},
		{"POST /v1/jobs/batch", `{"jobs": []}`, 422, diag.InvalidRequest, "jobs", ">= 1"},
		{"POST /v1/jobs/batch", batchOf(job(`"pasued": true`)), 422, diag.InvalidRequest, "jobs[0].pasued", `did you mean "paused"?`},
		{"POST /v1/session", `{"token": "wrong"}`, 401, diag.Unauthorized, "token", "data directory"},
		{"POST /v1/session", `{"token": "` + strings.Repeat("x", 5000) + `"}`, 413, diag.LimitExceeded, "", "4096 bytes"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		a := r.do(method, path, c.body, "Accept", "text/html")
		p := decoded[resource.Problem](t, a, a.StatusCode)
		if a.StatusCode != c.status || p.Status != c.status || p.Code != c.code || p.Field != c.field || !strings.Contains(p.Message, c.says) ||
			p.Detail != p.Message || a.Header.Get("Content-Type") != resource.ProblemType || strings.Contains(a.text, "hunter2") {
			t.Errorf("%s %.100s: %d %s %s", c.request, c.body, a.StatusCode, a.Header.Get("Content-Type"), a.text)
		}
	}
	for _, unasked := range []string{"application/x-www-form-urlencoded", "text/plain;charset=UTF-8"} {
		decoded[resource.Job](t, r.do("POST", "/v1/jobs", job(`"paused": true`), "Content-Type", unasked), http.StatusCreated)
	}
	form := r.do("POST", "/v1/session", `{"token": "`+r.token+`"}`, "Content-Type", "text/plain", "Authorization", "")
	if p := decoded[resource.Problem](t, form, http.StatusUnsupportedMediaType); !strings.Contains(p.Message, "application/json") {
		t.Errorf("a form: %+v", p)
	}
}
