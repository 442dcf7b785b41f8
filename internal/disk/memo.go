// Results that are slow to compute, kept in the user's cache under a hash of all that they depend on.

package disk

import (
	"crypto/sha256"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/rogpeppe/go-internal/cache"
	"golang.org/x/sys/unix"
)

// One Memo adds at most mostAdded bytes, so that one large set leaves room for others. It takes its folder to at most
// mostKept, and at most one in freeOneIn of the bytes that the disk has free.
const mostAdded, mostKept, freeOneIn = 4 << 30, 16 << 30, 4

// A Memo is safe for concurrent use, by several processes too. It drops what has not been used for five days, and
// never gives a damaged value. Where the cache cannot be written, it keeps nothing.
type Memo struct {
	store *cache.Cache // or nil
	room  func() int64
	added atomic.Int64
}

// A MemoKey is a hash.
type MemoKey = [sha256.Size]byte

// OpenMemo opens the folder of that name in the cache.
func OpenMemo(name string) *Memo {
	dir, err := CacheDir()
	dir = filepath.Join(dir, name)
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		return &Memo{}
	}
	store, err := cache.Open(dir)
	if err != nil {
		return &Memo{}
	}
	_ = store.Trim()
	return &Memo{store: store, room: sync.OnceValue(func() int64 { return roomIn(dir) })}
}

func roomIn(dir string) int64 {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return 0
	}
	var kept int64
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil { // or another process has just removed it
			kept += info.Size()
		}
		return nil
	})
	return min(mostAdded, mostKept-kept, int64(disk.Bavail*uint64(disk.Bsize)/freeOneIn))
}

// Get returns nil if there is no such value.
func (m *Memo) Get(key MemoKey) []byte {
	if m.store == nil {
		return nil
	}
	value, _, _ := m.store.GetBytes(key)
	return value
}

// Put keeps a value, if there is room.
func (m *Memo) Put(key MemoKey, value []byte) {
	if m.store != nil && m.added.Add(int64(len(value))) <= m.room() {
		_ = m.store.PutBytes(key, value)
	}
}
