// The first format of torch.save: a tar archive of the files "storages", "tensors" and "pickle". Each refers by number
// to the objects in the one before.

package exchange

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"strconv"
)

func (t *torchFile) readTar(file *io.SectionReader) (any, error) {
	members, err := tarMembers(file, "storages", "tensors", "pickle")
	if err != nil {
		return nil, err
	}
	windows, err := t.tarStorages(members[0])
	if err != nil {
		return nil, err
	}
	views, err := t.tarTensors(members[1], windows)
	if err != nil {
		return nil, err
	}
	return t.unpickle(members[2], func(id any) any {
		text, _ := id.(string) // any other is the class of a module
		if key, err := strconv.Atoi(text); err == nil && views[key] != nil {
			return views[key]
		}
		return inert{}
	})
}

func tarMembers(file *io.SectionReader, names ...string) (members []*stream, err error) {
	archive, found := tar.NewReader(file), map[string]*io.SectionReader{}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		start, _ := file.Seek(0, io.SeekCurrent) // which cannot fail
		found[header.Name] = io.NewSectionReader(file, start, min(header.Size, file.Size()-start))
	}
	for _, name := range names {
		if found[name] == nil {
			return nil, fmt.Errorf("the archive has no file called %s", name)
		}
		members = append(members, newStream(found[name]))
	}
	return members, nil
}

// eachRecord reads a count, and then that many tuples. use takes the bytes that follow each.
func (t *torchFile) eachRecord(s *stream, use func(fields []any) error) error {
	count, err := t.unpickle(s, nil)
	if err != nil {
		return err
	}
	for range count.(int) {
		record, err := t.unpickle(s, nil)
		if err != nil {
			return err
		}
		if err := use(items(record)); err != nil {
			return err
		}
	}
	return nil
}

// tarStorages reads the storages, and then a list of those that are parts of others.
func (t *torchFile) tarStorages(s *stream) (map[any]window, error) {
	windows := map[any]window{}
	err := t.eachRecord(s, func(fields []any) error { // its key, its device and its class
		windows[fields[0]] = window{storage: newStorage(fields[2].(inert).name)}
		return windows[fields[0]].read(s)
	})
	if err != nil {
		return nil, err
	}
	parts, err := t.unpickle(s, nil)
	for _, part := range items(parts) {
		fields := items(part) // its key, that of the whole, its offset and its length
		windows[fields[0]] = window{windows[fields[1]].storage, fields[2].(int)}
	}
	return windows, err
}

func (t *torchFile) tarTensors(s *stream, windows map[any]window) (map[int]*view, error) {
	views := map[int]*view{}
	err := t.eachRecord(s, func(fields []any) error { // its key, its storage's and its class
		head, err := s.take(1, 8)
		if err != nil {
			return err
		}
		rank := int(le.Uint32(head)) // the other four bytes may hold anything
		data, err := s.take(uint64(2*rank+1), 8)
		if err != nil {
			return err
		}
		numbers := make([]int, 2*rank+1) // the shape, the strides and the offset
		for i := range numbers {
			numbers[i] = int(le.Uint64(data[8*i:]))
		}
		v := &view{window: windows[fields[1]], dims: numbers[:rank], strides: numbers[rank : 2*rank]}
		v.offset += numbers[2*rank]
		views[fields[0].(int)] = v
		return nil
	})
	return views, err
}
