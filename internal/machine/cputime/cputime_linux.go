package cputime

import (
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Counter is a file of running counts. It does without os.File, whose poller would triple the cost of a read.
type Counter struct {
	fd   int
	path string
}

// Open opens one.
func Open(path string) (*Counter, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return &Counter{fd, path}, nil
}

// Close may be called on nil.
func (c *Counter) Close() {
	if c != nil {
		unix.Close(c.fd)
	}
}

func (c *Counter) read(buffer []byte) ([]byte, error) {
	n, err := unix.Pread(c.fd, buffer, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: c.path, Err: err}
	}
	return buffer[:n], nil
}

// Numbers gives the first three after a mark, such as "total=". With no mark it gives the file's first.
func (c *Counter) Numbers(mark string) (found [3]int64, _ error) {
	var buffer [128]byte
	text, err := c.read(buffer[:])
	_, text, _ = bytes.Cut(text, []byte(mark))
	numbers(text, found[:])
	return found, err
}

// numbers fills a list with the runs of digits in a text.
func numbers(text []byte, list []int64) {
	at, within := -1, false
	for _, b := range text {
		digit := '0' <= b && b <= '9'
		if digit && !within {
			if at++; at == len(list) {
				return
			}
		}
		if within = digit; digit {
			list[at] = 10*list[at] + int64(b-'0')
		}
	}
}

// CPUs follows each CPU through /proc/stat.
type CPUs struct {
	*Counter
	buffer []byte
	at     time.Time
	last   []cpu
}

// cpu holds hundredths of a second.
type cpu struct {
	online      bool
	idle, niced int64
}

// OpenCPUs takes the first reading.
func OpenCPUs() (*CPUs, error) {
	stat, err := Open("/proc/stat")
	if err != nil {
		return nil, err
	}
	c := &CPUs{Counter: stat, buffer: make([]byte, 4<<10)}
	_, _, _, err = c.Next()
	return c, err
}

// Next gives the time since the last reading and, by each CPU's number, the part of it that was busy, and niced.
// Busy is the time less the idle time, which the kernel measures, while it only samples the rest.
func (c *CPUs) Next() (elapsed time.Duration, busy, niced []float64, _ error) {
	text, err := c.read(c.buffer)
	for err == nil && len(text) == len(c.buffer) && !bytes.Contains(text, []byte("\nintr")) {
		c.buffer = make([]byte, 2*len(c.buffer))
		text, err = c.read(c.buffer)
	}
	now, cpus := time.Now(), parseStat(text)
	if err == nil && len(cpus) == 0 {
		err = errors.New("/proc/stat lists no CPU")
	}
	if err != nil {
		return 0, nil, nil, err
	}
	elapsed, busy, niced = now.Sub(c.at), make([]float64, len(cpus)), make([]float64, len(cpus))
	for id, cpu := range cpus {
		if id < len(c.last) && cpu.online && c.last[id].online {
			busy[id] = 1 - float64(cpu.idle-c.last[id].idle)/100/elapsed.Seconds()
			niced[id] = float64(cpu.niced-c.last[id].niced) / 100 / elapsed.Seconds()
		}
	}
	c.at, c.last = now, cpus
	return elapsed, busy, niced, nil
}

func parseStat(text []byte) (cpus []cpu) {
	const id, nice, idle, ioWait = 0, 2, 4, 5
	for line := range bytes.Lines(text) {
		if !bytes.HasPrefix(line, []byte("cpu")) {
			break
		} else if bytes.HasPrefix(line, []byte("cpu ")) {
			continue
		}
		var n [6]int64
		if numbers(line, n[:]); n[id] >= int64(len(cpus)) && n[id] < 1<<16 {
			cpus = append(slices.Grow(cpus, 64), make([]cpu, int(n[id])-len(cpus))...)
			cpus = append(cpus, cpu{true, n[idle] + n[ioWait], n[nice]})
		}
	}
	return cpus
}
