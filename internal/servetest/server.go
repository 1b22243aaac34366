// Package servetest runs real servers on loopback, for tests and benchmarks: riffle's
// and PostgreSQL's.
package servetest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
)

const password = "only-for-a-test"

// Server is a riffle serve process.
type Server struct {
	HTTP string // its base URL
	PG   string // its URL for PostgreSQL clients, with the password

	cmd    *exec.Cmd
	log    bytes.Buffer
	wait   func() error
	client http.Client
}

// Start runs a riffle binary on a data folder, and returns once it is ready.
func Start(binary, dir string, flags ...string) (*Server, error) {
	s := &Server{cmd: exec.Command(binary, append([]string{"serve", "--data", dir, "--http", "127.0.0.1:0", "--pg", "127.0.0.1:0"}, flags...)...)}
	s.cmd.Env, s.cmd.Stderr = append(os.Environ(), "RIFFLE_PASSWORD="+password), &s.log
	s.client.Transport = &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true, WriteBufferSize: 256 << 10}
	s.wait = sync.OnceValue(s.cmd.Wait)
	out, err := s.cmd.StdoutPipe()
	if err = cmp.Or(err, s.cmd.Start()); err != nil {
		return nil, err
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		switch name, value, _ := strings.Cut(lines.Text(), " "); name {
		case "psql":
			s.PG = strings.Replace(strings.TrimSpace(value), "@", ":"+password+"@", 1)
		case "http":
			s.HTTP = strings.TrimSpace(value)
			return s, nil
		}
	}
	return nil, s.ended()
}

func (s *Server) ended() error {
	s.client.CloseIdleConnections()
	if err := s.wait(); err != nil {
		return fmt.Errorf("riffle serve: %w: %s", err, &s.log)
	}
	return nil
}

// Kill ends the process as kill -9 does.
func (s *Server) Kill() {
	_ = s.cmd.Process.Kill() // it may have ended
	_ = s.ended()
}

// Stop has the server shut down, and waits for it.
func (s *Server) Stop() error { return cmp.Or(s.cmd.Process.Signal(os.Interrupt), s.ended()) }

// PID returns the id of the process.
func (s *Server) PID() int { return s.cmd.Process.Pid }

// Open makes a request, and returns the body of its answer if that is a success.
func (s *Server) Open(ctx context.Context, method, path string, body io.Reader, headers ...string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.HTTP+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+password)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	answer, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	if answer.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(answer.Body)
		return nil, cmp.Or(fmt.Errorf("%s: %s", answer.Status, said), answer.Body.Close())
	}
	return answer.Body, nil
}

func (s *Server) call(method, path string, body io.Reader, headers ...string) (string, error) {
	answer, err := s.Open(context.Background(), method, path, body, headers...)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(answer)
	return string(text), cmp.Or(err, answer.Close())
}

// Query runs a script, and returns its results as CSV.
func (s *Server) Query(script string) (string, error) {
	return s.call(http.MethodPost, "/v1/sql?format=csv", strings.NewReader(script))
}

// Push adds rows to a stream, under an idempotency key unless that is empty.
func (s *Server) Push(stream string, rows []byte, key string) error {
	_, err := s.call(http.MethodPost, "/v1/streams/"+stream, bytes.NewReader(rows), "Idempotency-Key", key)
	return err
}

// Metrics returns the value of each series that the server exposes.
func (s *Server) Metrics() (map[string]float64, error) {
	text, err := s.call(http.MethodGet, "/metrics", nil)
	values := map[string]float64{}
	for line := range strings.Lines(text) {
		if at := strings.LastIndexByte(line, ' '); at > 0 && line[0] != '#' {
			values[line[:at]], _ = strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
		}
	}
	return values, err
}
