package watch

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"slices"
	"time"

	"headroom/internal/encode/job"
	"headroom/internal/serve/resource"
	"headroom/internal/text/diag"
	"headroom/internal/video/recipe"
	"headroom/internal/video/rule"
)

// rules are a library's recipe as it was read, with what a listing needs of it. They never change.
type rules struct {
	request resource.Request
	spec    job.Spec
	list    []rule.Rule
	// ages are those at which a file may pass to another rule, from the least.
	ages []time.Duration
	// findsSubtitles says that the files beside a video go into its output.
	findsSubtitles bool
	// terms is a hash of all the settings that decide what becomes of a file, and stamp is that of their file, if they have one.
	terms, stamp int64
}

func (l *library) currentRules() (r *rules) {
	l.locked(func() { r = l.rules })
	return r
}

// readRules also refuses what the engine would for every file.
func (l *library) readRules(ctx context.Context) (_ *rules, err error) {
	r := &rules{request: request(l.LibrarySettings, l.Recipe), stamp: l.rulesStamp()}
	if l.RecipeFile != "" {
		if r.request.Recipe, err = l.Bounds.ReadRecipe(l.RecipeFile); err != nil {
			cause := diag.Of(err)
			return nil, diag.Text(cause.Code, diag.Reword(cause.Message, map[string]string{"recipe": "`recipeFile`"}, l.RecipeFile)).Err()
		}
	}
	if r.spec, err = l.Bounds.Spec(r.request, job.Transcode); err != nil {
		return nil, err
	}
	if _, err := l.Engine.Screen(ctx, l.selecting(r.spec)); err != nil {
		return nil, err
	}
	for _, each := range r.spec.Rules {
		r.list = append(r.list, each.Rule)
		for _, age := range each.Ranges[rule.Age] {
			r.ages = append(r.ages, time.Duration(age))
		}
	}
	slices.Sort(r.ages)
	for product := range r.spec.Recipes() {
		r.findsSubtitles = r.findsSubtitles || slices.Contains(product.Recipe.SubtitleFiles, recipe.Auto)
	}
	sum := sha256.Sum256([]byte(asJSON([]any{l.Output, r.request.Recipe.RawMessage, l.Policy})))
	r.terms = int64(binary.BigEndian.Uint64(sum[:]))
	return r, nil
}

// aged gives how many of the ages a file has passed, and when it will pass the next, if there is one.
func (r *rules) aged(modified, now time.Time) (passed int, next time.Time) {
	for _, age := range r.ages {
		if at := modified.Add(age + time.Millisecond); at.After(now) {
			return passed, at
		}
		passed++
	}
	return passed, time.Time{}
}

func (l *library) rulesStamp() int64 {
	if l.RecipeFile == "" {
		return 0
	}
	info, err := os.Stat(resource.UnescapePath(l.RecipeFile))
	if err != nil {
		return 0
	}
	return mix(info.Size(), info.ModTime().UnixNano(), changeTime(info))
}

// rulesSettle is how long a rules file must stay unchanged. The half that an editor has written may lack the rule that spares a file.
const rulesSettle = time.Second

// followRules reads a rules file that has changed, or gives the time at which it will.
func (w *worker) followRules(ctx context.Context) (due time.Time, _ error) {
	stamp := w.rulesStamp()
	if w.rules != nil && stamp == w.rules.stamp {
		return due, nil
	}
	if stamp != w.rulesSeen {
		w.rulesSeen, w.rulesSeenAt = stamp, time.Now()
	}
	if due := w.rulesSeenAt.Add(rulesSettle); due.After(time.Now()) {
		if w.rules != nil {
			return due, nil
		}
		time.Sleep(time.Until(due))
		return w.followRules(ctx)
	}
	read, err := w.readRules(ctx)
	if err != nil {
		return due, err
	}
	// Jobs that run by other rules stop, as when its settings change.
	w.locked(func() { w.rules, w.ready = read, w.ready && w.rules != nil && w.rules.terms == read.terms })
	w.scan, w.scanned, w.nextScan = nil, false, time.Time{}
	return due, w.applySchedule()
}
