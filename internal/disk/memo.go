// Results that are slow to compute, kept in the user's cache under a hash of all that they depend on.

package disk

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/rogpeppe/go-internal/cache"
)

// mostMemoBytes is how much one Memo adds to the cache.
const mostMemoBytes = 4 << 30

// A Memo is safe for concurrent use, by several processes too. It drops what has not been used for five days, and
// never gives a damaged value. Where the cache cannot be written, it keeps nothing.
type Memo struct {
	store *cache.Cache // or nil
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
	return &Memo{store: store}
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
	if m.store != nil && m.added.Add(int64(len(value))) <= mostMemoBytes {
		_ = m.store.PutBytes(key, value)
	}
}
