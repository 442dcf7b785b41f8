// This file holds the reasons why a path cannot be used, as messages for the user and as values for the program.

package video

import (
	"errors"
	"io/fs"
	"syscall"
)

// The causes that an Error may wrap.
var (
	ErrMissing     = errors.New("no such file")
	ErrEmpty       = errors.New("the file is empty")
	ErrUnreadable  = errors.New("not a known kind of video or image, or its header is damaged or missing")
	ErrNoVideo     = errors.New("the file has no video stream")
	ErrNoFrames    = errors.New("the folder holds no images")
	ErrCodec       = errors.New("this FFmpeg has no decoder for the video's codec")
	ErrUndecodable = errors.New("no frame can be decoded")
	ErrUnsupported = errors.New("cannot be read whole")
	ErrLimit       = errors.New("over a limit")
)

var errClosed = errors.New("already closed")

// Error is a failure to read or write the video at Path.
type Error struct {
	Path string
	Err  error
}

func (e *Error) Error() string { return e.Path + ": " + e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// blame wraps err in an Error that names path, unless err is nil or already holds an Error.
func blame(path string, err error) error {
	if _, named := errors.AsType[*Error](err); named || err == nil {
		return err
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		err = ErrMissing
	} else if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return &Error{Path: path, Err: err}
}
