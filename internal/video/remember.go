// This file remembers what is costly to learn of a file, because training opens each one again and again.

package video

import (
	"container/list"
	"io/fs"
	"os"
	"sync"
)

// indexes holds about 60 hours of video at 30 frames a second.
var indexes = fileCache[*index]{budget: 256 << 20}

// fileCache keeps the most recently used facts about files that fit in its budget of bytes.
type fileCache[T interface{ bytes() int }] struct {
	mutex        sync.Mutex
	budget, used int
	byPath       map[string]*list.Element
	recent       list.List // of remembered, newest first
}

type remembered[T any] struct {
	path   string
	status fs.FileInfo
	fact   T
}

// recall returns the fact about path, and learns it first if there is none or the file has changed.
func (c *fileCache[T]) recall(path string, status fs.FileInfo, learn func() (T, error)) (T, error) {
	if fact, known := c.get(path, status); known {
		return fact, nil
	}
	fact, err := learn()
	if err == nil {
		c.put(path, status, fact)
	}
	return fact, err
}

func (c *fileCache[T]) get(path string, now fs.FileInfo) (fact T, known bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	element := c.byPath[path]
	if element == nil {
		return fact, false
	}
	old := element.Value.(remembered[T])
	if !os.SameFile(old.status, now) || old.status.Size() != now.Size() || !old.status.ModTime().Equal(now.ModTime()) {
		return fact, false
	}
	c.recent.MoveToFront(element)
	return old.fact, true
}

func (c *fileCache[T]) put(path string, status fs.FileInfo, fact T) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byPath == nil {
		c.byPath = map[string]*list.Element{}
	}
	if old := c.byPath[path]; old != nil {
		c.drop(old)
	}
	c.byPath[path] = c.recent.PushFront(remembered[T]{path, status, fact})
	c.used += fact.bytes()
	for c.used > c.budget && c.recent.Len() > 1 {
		c.drop(c.recent.Back())
	}
}

func (c *fileCache[T]) drop(element *list.Element) {
	old := c.recent.Remove(element).(remembered[T])
	delete(c.byPath, old.path)
	c.used -= old.fact.bytes()
}
