// Package controller turns each Transcode into four Jobs, one after the other: plan, encode, join, clean.
// It reads no media and no Secret. What it decides, package workload decides for it.
//
// It runs two loops. The reconciler follows each Transcode, and the queue says which may start.
//
// It builds for Linux alone, which keeps controller-runtime out of the other systems' binaries.
package controller
