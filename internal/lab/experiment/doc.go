// Package experiment is the measuring harness.
//
// A machine's speed drifts by more than most effects worth measuring. So what is compared runs in rounds, and a figure
// is a ratio within a round. Programs that can be stopped take turns of half a second (Round), as in "make bench" and
// tune. Pods and services cannot, so a study's trials take turns whole (Execute).
//
// A study passes through the subpackages in this order:
//
//	study    the file → settings, and the order of their trials
//	rig      one trial, on this machine; pods is its other place, a cluster
//	session  the trial's steps, to a child process or a pod
//	jobs     the encodes or the service there, measured
//	record   the trials, stored
//
// tune, overhead and colocation each ask one fixed question. footage makes their videos, and fleet their pods.
package experiment
