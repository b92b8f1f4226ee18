// Package yield puts threads in the kernel's idle classes, for the CPU and the disk.
//
// That holds only against threads in the same cgroup. Against a sibling cgroup it is the groups' weights that count.
package yield
