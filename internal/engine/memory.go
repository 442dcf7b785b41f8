// How much memory there is, and what to say when it is too little.

package engine

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"
)

// HostMemory is the number of bytes that this process may use.
func HostMemory() int64 {
	total := memory.TotalMemory()
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	var addressSpace syscall.Rlimit // ulimit -v, which some schedulers set
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &addressSpace); err == nil {
		total = min(total, addressSpace.Cur)
	}
	return int64(total)
}

// CacheBytes is this process's share of the host's memory for keeping videos decoded.
func (d *Device) CacheBytes() int64 { return HostMemory() / 4 / int64(d.World.Size()) }

// ErrOutOfMemory is the error of a function that needs more memory than the device has.
var ErrOutOfMemory = errors.New("the device is out of memory")

// explain replaces a backend's page-long report of exhausted memory with one line.
func explain(err error) error {
	if err == nil {
		return nil
	}
	report := err.Error()
	if strings.Contains(report, "RESOURCE_EXHAUSTED") || strings.Contains(strings.ToLower(report), "out of memory") {
		return ErrOutOfMemory
	}
	return err
}

// CheckMemory returns an [ErrOutOfMemory] if something needs more than the bytes that it may have.
func CheckMemory(what string, needed, limit int64) error {
	if needed <= limit {
		return nil
	}
	return fmt.Errorf("%w: %s would take about %s, and may take %s", ErrOutOfMemory, what, GiB(needed), GiB(limit))
}

// GiB puts a number of bytes into words.
func GiB(bytes int64) string { return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30)) }

// Spare is the part of the device's memory that any one use may count on. On a CPU that is half, since the estimates
// are rough and Go's collector lets garbage build up.
func (d *Device) Spare() int64 {
	if d.GPU {
		return d.Memory
	}
	return d.Memory / 2
}
