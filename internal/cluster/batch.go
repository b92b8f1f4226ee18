package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"headroom/api/v1alpha1"
	"headroom/internal/encode/transcode"
	"headroom/internal/storage/files"
)

// Batch is the Transcodes of one command.
type Batch struct {
	// OnNote hears each note, and OnResult how each source ended. OnWait hears, once each, what the
	// batch is held up by, and OnStep what it is doing.
	OnNote         func(source, note string)
	OnResult       func(Result)
	OnWait, OnStep func(line string)

	client *Client
	// submission is nil for a batch that only watches.
	submission *Submission
	storage    storage
	items      []*item
	// told holds the lines that OnWait has heard.
	told sync.Map
	// mu guards each item's latest, gone and ended, and most, which is the highest progress so far.
	mu   sync.Mutex
	most float64
}

// Result is how one source went.
type Result struct {
	transcode.Result
	// Name is the Transcode's, and Status its last.
	Name   string
	Status v1alpha1.TranscodeStatus
	// Details are those of the output.
	Details v1alpha1.OutputDetails
	// Refused says that the error was found before any work was done.
	Refused bool
	// Detached says that the Transcode was left running.
	Detached bool
}

type item struct {
	Result
	// source and output are this machine's names for them.
	source, output string
	inLibrary      bool
	// overwrite says that a file with the output's name may go.
	overwrite bool
	folder    files.Model
	weight    int64
	wanted    *v1alpha1.Transcode

	latest      *v1alpha1.Transcode
	gone, ended bool
	changed     chan struct{}
}

// Watch makes a batch of Transcodes that exist: those named, or else all that have not finished.
func (c *Client) Watch(ctx context.Context, names []string) (*Batch, error) {
	all, err := c.List(ctx)
	if err != nil {
		return nil, err
	}
	b := &Batch{client: c}
	for i := range all {
		if t := &all[i]; slices.Contains(names, t.Name) || len(names) == 0 && !t.Status.Phase.Finished() {
			it := &item{wanted: t, latest: t, changed: make(chan struct{}, 1)}
			it.Name, it.Source, it.Output = t.Name, string(t.Spec.Source), string(t.Spec.Outputs[0].URL)
			b.items = append(b.items, it)
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(b.items, func(it *item) bool { return it.Name == name }) {
			return nil, c.explain(apierrors.NewNotFound(v1alpha1.GroupVersion.WithResource("transcodes").GroupResource(), name))
		}
	}
	return b, nil
}

// Run takes every source to its end. One that fails does not stop the others.
func (b *Batch) Run(ctx context.Context) []Result {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if b.submission == nil || !b.submission.Detach {
		go b.inform(ctx, stop)
	}
	var running sync.WaitGroup
	// Uploads and fetches each have their own turns, so that a long library does not hold back its first outputs.
	uploads, fetches := semaphore.NewWeighted(4), semaphore.NewWeighted(4)
	for _, it := range b.items {
		turn := uploads.Acquire(ctx, 1)
		running.Go(func() {
			t := b.start(ctx, it)
			if turn == nil {
				uploads.Release(1)
			}
			if t != nil {
				it.Err = b.finish(ctx, it, t, fetches)
			}
			b.mu.Lock()
			it.ended = true
			b.mu.Unlock()
			if !it.Detached || it.Err != nil && !errors.Is(it.Err, context.Canceled) {
				b.OnResult(it.Result)
			}
		})
	}
	running.Wait()
	results := make([]Result, len(b.items))
	for i, it := range b.items {
		results[i] = it.Result
	}
	return results
}

// start gives the Transcode to follow, or nil if the item has ended.
func (b *Batch) start(ctx context.Context, it *item) *v1alpha1.Transcode {
	if b.submission == nil || it.wanted == nil {
		return it.wanted
	}
	t, err := b.submit(ctx, it)
	switch {
	case err != nil:
		it.Err, it.Refused = b.client.explain(err), true
	case t == nil:
		it.Skipped = transcode.Finished
	case b.submission.Detach:
		it.Detached, it.Status = true, t.Status
	default:
		return t
	}
	return nil
}

func (b *Batch) finish(ctx context.Context, it *item, t *v1alpha1.Transcode, fetches *semaphore.Weighted) error {
	t, err := b.follow(ctx, it, t)
	if err != nil {
		it.Detached = ctx.Err() != nil
		return err
	}
	s := t.Status
	it.Status, it.Codec, it.Frames, it.Chunks, it.Reused = s, s.Video.Codec, int(s.Video.Frames), int(s.Video.Chunks), int(s.Video.ChunksReused)
	it.Duration, it.SourceBytes = time.Duration(s.Video.DurationMillis)*time.Millisecond, cmp.Or(s.Video.SourceBytes, it.SourceBytes)
	if s.Phase == v1alpha1.Failed {
		it.Refused = s.Reason == v1alpha1.ReasonRefused
		return errors.New(strings.TrimPrefix(s.Message, string(t.Spec.Source)+": "))
	}
	if it.Bytes, it.Details = s.Outputs[0].Bytes, s.Outputs[0].OutputDetails; s.Reason == v1alpha1.ReasonAlreadyDone {
		it.Skipped = transcode.Finished
	}
	if b.submission == nil {
		return nil
	}
	if err := fetches.Acquire(ctx, 1); err != nil {
		return err
	}
	defer fetches.Release(1)
	return b.collect(ctx, it, t)
}

// silence is how long a Transcode may go without a word from the controller, or wait in the queue, unremarked.
const silence = 10 * time.Second

// follow waits for the end of the generation that was submitted, and passes on what the status says.
func (b *Batch) follow(ctx context.Context, it *item, submitted *v1alpha1.Transcode) (*v1alpha1.Transcode, error) {
	t, patience, overdue := submitted, time.After(silence), false
	for {
		b.mu.Lock()
		gone := false
		if it.latest != nil && it.latest.UID == submitted.UID && it.latest.Generation >= submitted.Generation {
			t, gone = it.latest, it.gone
		}
		b.mu.Unlock()
		s, current := t.Status, t.Status.ObservedGeneration >= submitted.Generation
		if current {
			b.passOn(it, s)
		}
		switch {
		case current && s.Phase.Finished():
			return t, nil
		case gone || t.DeletionTimestamp != nil:
			return nil, errors.New("its Transcode was cancelled")
		case current && s.Reason != "":
			b.tell("waiting: " + s.Message)
		case overdue && !current:
			b.tell("waiting: no controller has taken up the Transcodes of " + t.Namespace + "; check that the chart's Deployment runs, and serves this namespace")
		case overdue && s.Phase == v1alpha1.Queued && len(b.items) == 1:
			b.tell("waiting: it is queued behind other Transcodes; see 'headroom jobs'")
		}
		select {
		case <-it.changed:
		case <-patience:
			overdue = true
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// inform keeps each item's Transcode up to date with one watch, which outlives any outage of the API server.
func (b *Batch) inform(ctx context.Context, stop context.CancelCauseFunc) {
	byName := map[string]*item{}
	for _, it := range b.items {
		byName[it.Name] = it
	}
	informer := cache.NewSharedInformer(cache.NewFilteredListWatchFromClient(b.client.Own, "transcodes", b.client.Namespace, func(o *metav1.ListOptions) {
		if len(b.items) == 1 {
			o.FieldSelector = "metadata.name=" + b.items[0].Name
		}
	}), &v1alpha1.Transcode{}, 0)
	update := func(object any, gone bool) {
		if unknown, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = unknown.Obj
		}
		if t, ok := object.(*v1alpha1.Transcode); ok && byName[t.Name] != nil {
			b.mu.Lock()
			defer b.mu.Unlock()
			it := byName[t.Name]
			it.latest, it.gone = t, gone
			select {
			case it.changed <- struct{}{}:
			default:
			}
		}
	}
	// Neither fails before the informer runs.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(o any) { update(o, false) }, UpdateFunc: func(_, o any) { update(o, false) }, DeleteFunc: func(o any) { update(o, true) },
	})
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		switch {
		case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
			stop(b.client.explain(err))
		case ctx.Err() == nil && !apierrors.IsResourceExpired(err) && !apierrors.IsNotFound(err):
			b.tell("waiting: " + b.client.explain(err).Error())
		}
	})
	informer.RunWithContext(ctx)
}

// Status is the batch's progress. Sources count by their size.
func (b *Batch) Status() transcode.Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	status := transcode.Status{Files: len(b.items)}
	var total, done, perSecond float64
	for _, it := range b.items {
		weight := float64(max(1, it.weight))
		total += weight
		switch t := it.latest; {
		case it.ended:
			status.Ended++
			done += weight
		case t != nil && t.Status.ObservedGeneration == t.Generation && t.Status.Phase != v1alpha1.Failed:
			done += weight * float64(t.Status.Percent) / 100
			if fps := float64(t.Status.FramesPerSecond); t.Status.Phase == v1alpha1.Encoding {
				status.FPS, perSecond = status.FPS+fps, perSecond+weight*fps/float64(t.Status.Video.Frames)
			}
		}
	}
	if status.Done = done / max(1, total); perSecond > 0 {
		status.Left = time.Duration((total - done) / perSecond * float64(time.Second))
	}
	b.most = max(b.most, status.Done)
	status.Done = b.most
	return status
}

func (b *Batch) passOn(it *item, s v1alpha1.TranscodeStatus) {
	for _, note := range s.Notes {
		b.note(it, note)
	}
	// What holds for a node is said once, not for each file.
	if pinned := meta.FindStatusCondition(s.Conditions, v1alpha1.ConditionPinned); pinned != nil && pinned.Status == metav1.ConditionFalse {
		if _, told := b.told.LoadOrStore(pinned.Reason, true); !told {
			b.OnWait("note: " + pinned.Message)
		}
	}
}

func (b *Batch) note(it *item, note string) {
	if !slices.Contains(it.Notes, note) {
		it.Notes = append(it.Notes, note)
		b.OnNote(it.Source, note)
	}
}

func (b *Batch) tell(line string) {
	if _, told := b.told.LoadOrStore(line, true); !told {
		b.OnWait(line)
	}
}
