// This file remembers scans outside the data's folder, one file for each set.
// The file is replaced atomically, so processes that scan at once need no lock: the last to finish wins.

package dataset

import (
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"cate/internal/disk"
	"cate/internal/recording"
	"cate/internal/video"
)

// cacheVersion is part of each file's name. Raise it when fact, the digest or what a probe reports changes.
const cacheVersion = 3

// fact is what a scan learnt about one item, and the size and modification time that its file had then.
type fact struct {
	Name           string
	Size, Modified int64
	Info           video.Info
	Digest         uint64
	Graded         bool
	Look           recording.Look
	Verified       bool // every frame was decoded, which can add to Info.Damage and changes nothing else
}

type cache struct {
	path  string
	err   error // why there is no path
	facts []fact
	index map[string]int // by name
}

// openCache never fails: a cache that is absent or damaged is empty.
func openCache(source string) *cache {
	c := &cache{}
	c.path, c.err = cachePath(source)
	if c.err == nil {
		c.read()
	}
	c.index = make(map[string]int, len(c.facts))
	for i, f := range c.facts {
		c.index[f.Name] = i
	}
	return c
}

// read loads the facts from the cache's file, or none if it cannot be read whole.
func (c *cache) read() {
	file, err := os.Open(c.path)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	if err := gob.NewDecoder(file).Decode(&c.facts); err != nil {
		c.facts = nil
	}
}

func cachePath(source string) (string, error) {
	dir, err := disk.CacheDir()
	if err != nil {
		return "", err
	}
	source, err = filepath.Abs(source)
	key := sha256.Sum256([]byte(source))
	return filepath.Join(dir, "scans", fmt.Sprintf("%x.v%d", key[:16], cacheVersion)), err
}

func (c *cache) lookup(name string) (fact, bool) {
	i, ok := c.index[name]
	if !ok {
		return fact{}, false
	}
	return c.facts[i], true
}

// update saves the cache if any of the facts is new or has changed. It keeps the facts about other items, which
// another split of the set may need.
func (c *cache) update(facts []fact) error {
	changed := false
	for _, f := range facts {
		switch i, ok := c.index[f.Name]; {
		case f.Name == "" || ok && c.facts[i] == f:
			continue
		case ok:
			c.facts[i] = f
		default:
			c.index[f.Name] = len(c.facts)
			c.facts = append(c.facts, f)
		}
		changed = true
	}
	if !changed {
		return nil
	}
	if c.err != nil {
		return c.err
	}
	return disk.Write(c.path, func(w io.Writer) error { return gob.NewEncoder(w).Encode(c.facts) })
}
