// This file remembers the indexes of recently opened files, because training opens each one again and again.

package video

import (
	"container/list"
	"io/fs"
	"os"
	"sync"
)

// indexes holds about 60 hours of video at 30 frames a second.
var indexes = indexCache{budget: 256 << 20}

// indexCache keeps the most recently used indexes that fit in its budget of bytes.
type indexCache struct {
	mutex        sync.Mutex
	budget, used int
	byPath       map[string]*list.Element
	recent       list.List // of remembered, newest first
}

type remembered struct {
	path   string
	status fs.FileInfo
	index  *index
}

// get returns the index of path, or nil if there is none or the file has changed.
func (c *indexCache) get(path string, now fs.FileInfo) *index {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	element := c.byPath[path]
	if element == nil {
		return nil
	}
	old := element.Value.(remembered)
	if !os.SameFile(old.status, now) || old.status.Size() != now.Size() || !old.status.ModTime().Equal(now.ModTime()) {
		return nil
	}
	c.recent.MoveToFront(element)
	return old.index
}

func (c *indexCache) put(path string, status fs.FileInfo, x *index) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byPath == nil {
		c.byPath = map[string]*list.Element{}
	}
	if old := c.byPath[path]; old != nil {
		c.drop(old)
	}
	c.byPath[path] = c.recent.PushFront(remembered{path, status, x})
	c.used += x.bytes()
	for c.used > c.budget && c.recent.Len() > 1 {
		c.drop(c.recent.Back())
	}
}

func (c *indexCache) drop(element *list.Element) {
	old := c.recent.Remove(element).(remembered)
	delete(c.byPath, old.path)
	c.used -= old.index.bytes()
}
