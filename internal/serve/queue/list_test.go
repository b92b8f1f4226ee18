package queue

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"headroom/internal/serve/resource"
	"headroom/test/testenv"
)

// Whatever is done to a queue, its pages and River's tickets agree with a plain list.
func TestListsAndTicketsFollowAModel(t *testing.T) {
	t.Parallel()
	type entry struct {
		id     string
		rank   int
		paused bool
	}
	r, ctx := openRig(t, t.TempDir()), t.Context()
	r.Jobs = 2
	must(r.db.Writer.Exec("PRAGMA synchronous = OFF"))(t)
	testenv.Check(t, func(p *rapid.T) {
		must(r.db.Writer.Exec("DELETE FROM jobs; DELETE FROM river_job"))(t)
		var model []entry
		var all []string
		for _, action := range rapid.SliceOfN(rapid.SampledFrom([]string{"add", "add", "ahead", "behind", "pause", "cancel"}), 1, 12).Draw(p, "actions") {
			rank := rapid.IntRange(1, 2).Draw(p, "rank")
			if action == "add" || len(model) < 2 {
				id := r.submit("a", resource.Priorities[rank])
				model, all = append(model, entry{id, rank, false}), append(all, id)
				continue
			}
			i := rapid.IntRange(0, len(model)-1).Draw(p, "job")
			e := model[i]
			switch model = slices.Delete(model, i, i+1); action {
			case "ahead":
				i = rapid.IntRange(0, len(model)-1).Draw(p, "before")
				must(r.Move(ctx, e.id, "", model[i].id))(t)
				e.rank = model[i].rank
			case "behind":
				must(r.Move(ctx, e.id, resource.Priorities[rank], ""))(t)
				e.rank, i = rank, len(model)
			case "pause":
				e.paused = !e.paused
				must(r.setPaused(ctx, e.id, e.paused, ""))(t)
			case "cancel":
				must(r.Cancel(ctx, e.id))(t)
				<-r.ends
				continue
			}
			model = slices.Insert(model, i, e)
		}
		slices.SortStableFunc(model, func(a, b entry) int { return cmp.Compare(a.rank, b.rank) })
		var queued, due []string
		tickets := map[int]int{}
		for _, e := range model {
			if queued = append(queued, e.id); !e.paused && tickets[e.rank] < r.Jobs {
				due, tickets[e.rank] = append(due, e.id), tickets[e.rank]+1
			}
		}
		limit := rapid.IntRange(1, 5).Draw(p, "limit")
		pages := func(states ...resource.State) (ids []string) {
			for cursor := ""; ; {
				jobs, next, err := r.List(ctx, Filter{States: states, Limit: limit, Cursor: cursor})
				for _, job := range must(jobs, err)(t) {
					ids = append(ids, job.ID)
				}
				if cursor = next; next == "" {
					return ids
				}
			}
		}
		var issued []string
		for _, holder := range must(read(ctx, r.db.Reader, noOutcome, "WHERE ticket IN (SELECT id FROM river_job) ORDER BY rank, ticket"))(t) {
			issued = append(issued, holder.ID)
		}
		slices.Reverse(all)
		if !slices.Equal(pages(resource.Queued), queued) || !slices.Equal(issued, due) || !slices.Equal(pages(), all) ||
			len(pages(resource.Cancelled, resource.Failed)) != len(all)-len(queued) {
			p.Fatalf("queued: %v, want %v\ntickets: %v, want %v\nall: %v, want %v", pages(resource.Queued), queued, issued, due, pages(), all)
		}
	})
}
