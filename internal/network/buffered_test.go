package network

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"testing"
)

func TestABufferedConnectionSendsAllBeforeItCloses(t *testing.T) {
	near, far := net.Pipe()
	received := make(chan []byte)
	go func() {
		all, _ := io.ReadAll(far)
		received <- all
	}()
	c, want := buffered(near), new(bytes.Buffer)
	for i := range 100_000 {
		if _, err := fmt.Fprintln(io.MultiWriter(c, want), i); err != nil {
			t.Fatal(err)
		}
	}
	if err := c.Close(); err != nil || !bytes.Equal(<-received, want.Bytes()) {
		t.Errorf("other bytes came, with %v", err)
	}
}

func TestABufferedConnectionReportsAFailedSend(t *testing.T) {
	near, far := net.Pipe()
	_ = far.Close()
	c := buffered(near)
	for range 3 { // one is being sent, one waits, and one waits for room
		if _, err := c.Write(make([]byte, bufferSize)); err != nil {
			return
		}
	}
	t.Error("no write failed")
}
