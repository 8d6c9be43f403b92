package hasty

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Conn returns a quicker way to read and write a socket.
func Conn(conn net.Conn) io.ReadWriter {
	if socket, ok := conn.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			return descriptor{raw}
		}
	}
	return conn
}

// Stdio returns a quicker way to use those of in and out that are pipes or
// sockets. Other programs may share them, so call restore before leaving.
func Stdio(in io.Reader, out io.Writer) (_ io.Reader, _ io.Writer, restore func()) {
	quickIn, restoreIn := unblock(in)
	quickOut, restoreOut := unblock(out)
	if quickIn != nil {
		in = quickIn
	}
	if quickOut != nil {
		out = quickOut
	}
	return in, out, func() { restoreOut(); restoreIn() }
}

func unblock(stream any) (quick io.ReadWriter, restore func()) {
	restore = func() {}
	file, isFile := stream.(*os.File)
	if !isFile {
		return nil, restore
	}
	if info, err := file.Stat(); err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return nil, restore
	}
	original := file.Fd()
	flags, err := unix.FcntlInt(original, unix.F_GETFL, 0)
	if err != nil {
		return nil, restore
	}
	// A File joins Go's poller only as it is made.
	copied, err := unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, restore
	}
	_ = unix.SetNonblock(copied, true) // it can't fail on an open descriptor
	polled := os.NewFile(uintptr(copied), file.Name())
	raw, _ := polled.SyscallConn() // nor can this
	return descriptor{raw}, func() {
		polled.Close()
		_, _ = unix.FcntlInt(original, unix.F_SETFL, flags)
	}
}

// A descriptor never blocks.
type descriptor struct{ raw syscall.RawConn }

func (d descriptor) Read(buffer []byte) (int, error) {
	count, err := transfer(d.raw.Read, unix.SYS_READ, buffer)
	if count == 0 && err == nil && len(buffer) > 0 {
		return 0, io.EOF
	}
	return count, err
}

func (d descriptor) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var count int
		count, err = transfer(d.raw.Write, unix.SYS_WRITE, data[written:])
		written += count
	}
	return written, err
}

// transfer makes one read or write, once the descriptor is ready for it.
func transfer(whenReady func(func(fd uintptr) bool) error, call uintptr, buffer []byte) (int, error) {
	var count uintptr
	var errno syscall.Errno
	err := whenReady(func(fd uintptr) bool {
		count, _, errno = syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)))
		return errno != unix.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, errno
	}
	return int(count), nil
}
