// The one reader of the JSON files that cate stores, all of which have a "version".

package disk

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

var (
	// ErrNewer is the cause of an error for a file that a later release wrote.
	ErrNewer = errors.New("written by a newer cate: upgrade to read it")
	// ErrDamaged is the cause of an error for a file that is not what its name says.
	ErrDamaged = errors.New("damaged")
)

// ReadVersioned decodes the file at path, whose version must be from 1 to newest.
func ReadVersioned(path string, newest int, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return DecodeVersioned(path, text, newest, into)
}

// DecodeVersioned is ReadVersioned for text that came from the named source. It reads the version first, so that
// a newer file, whose other fields may have new types, is never taken for a damaged one.
func DecodeVersioned(source string, text []byte, newest int, into any) error {
	var header struct {
		Version int `json:"version"`
	}
	err := json.Unmarshal(text, &header)
	switch {
	case err != nil:
	case header.Version > newest:
		return fmt.Errorf("%s: %w", source, ErrNewer)
	case header.Version < 1:
		err = errors.New("it has no version")
	default:
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return fmt.Errorf("%s is %w: %w", source, ErrDamaged, err)
	}
	return nil
}

// WriteJSON is Write for a value, as indented JSON.
func WriteJSON(path string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return WriteBytes(path, append(text, '\n'))
}
