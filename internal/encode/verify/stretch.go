package verify

// mostStretches keeps the report of a file that is wrong all over short.
const mostStretches = 20

// stretch is a run of frames, or of windows of audio, that are wrong, and how the first of them is.
type stretch[T any] struct {
	first, last int
	how         T
}

// extend adds a wrong run to a list. It joins the last stretch if it is within a gap of it, or if the list is full.
func extend[T any](list []stretch[T], next stretch[T], gap int) []stretch[T] {
	if n := len(list); n == mostStretches || n > 0 && next.first <= list[n-1].last+gap {
		list[n-1].last = max(list[n-1].last, next.last)
		return list
	}
	return append(list, next)
}
