package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
)

// DefaultAddress is where a server listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:6670"

// The server's limits.
const (
	maxHeaderBytes = 16 << 10
	readTimeout    = 10 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = 90 * time.Second
	stopTimeout    = 500 * time.Millisecond
)

// Options say where and how to serve.
type Options struct {
	Address           string // empty is DefaultAddress
	CertFile, KeyFile string // PEM; both or neither
	UsersFile         string
	Hosts             []string // further names to answer to, such as a reverse proxy's
}

// ErrDefaultTaken says that no address was asked for and that the default one is in use, most likely
// by another worker. That is no reason not to copy.
var ErrDefaultTaken = errors.New(DefaultAddress + " is taken")

// Server has an address, but answers only during Serve.
type Server struct {
	listener net.Listener
	tls      *tls.Config
	users    *Users
	hosts    *hosts
	log      *slog.Logger
}

// Listen checks the options and takes the address. The server must be closed.
func Listen(options Options, log *slog.Logger) (*Server, error) {
	s := &Server{log: log}
	var err error
	if options.CertFile != "" || options.KeyFile != "" {
		if s.tls, err = newTLSConfig(options.CertFile, options.KeyFile, log); err != nil {
			return nil, err
		}
	}
	if options.UsersFile != "" {
		if s.users, err = LoadUsers(options.UsersFile); err != nil {
			return nil, err
		}
	}
	names, err := parseHosts(options.Hosts)
	if err != nil {
		return nil, err
	}
	address := cmp.Or(options.Address, DefaultAddress)
	if s.listener, err = net.Listen("tcp", address); err == nil {
		if s.onLoopback() || len(names) > 0 {
			s.hosts = &hosts{names: append(names, bareHost(address)), tls: s.tls}
		}
		return s, nil
	}
	if options.Address == "" && errors.Is(err, syscall.EADDRINUSE) {
		return nil, ErrDefaultTaken
	}
	cause := err
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		cause = failed.Err
	}
	return nil, &problem.Problem{
		Kind: problem.Config, Cause: fmt.Sprintf("cannot listen on %s: %v", address, cause),
		Remedy: "give --listen a free HOST:PORT of this machine; port 0 picks one", Err: err,
	}
}

func (s *Server) onLoopback() bool {
	address, ok := s.listener.Addr().(*net.TCPAddr)
	return ok && address.IP.IsLoopback()
}

// Address returns the address that was taken.
func (s *Server) Address() string { return s.listener.Addr().String() }

// URL returns the dashboard's address.
func (s *Server) URL() string {
	if s.tls != nil {
		return "https://" + s.Address() + "/"
	}
	return "http://" + s.Address() + "/"
}

// Close gives the address back.
func (s *Server) Close() { s.listener.Close() }

// Serve answers for the flows until ctx ends.
func (s *Server) Serve(ctx context.Context, flows Flows) {
	s.log.Info("listening", "address", s.Address(), "url", s.URL())
	if !s.onLoopback() {
		if s.users == nil {
			s.log.Warn("anybody who can reach this address can read the names of topics and groups; --http-users asks for a login")
		} else if s.tls == nil {
			s.log.Warn("passwords reach this address in the clear; --http-cert and --http-key turn on TLS")
		}
	}
	open := &connections{open: map[net.Conn]*connection{}}
	server := &http.Server{
		Handler:        NewHandler(flows, s.users, s.hosts),
		ConnContext:    open.admit,
		ConnState:      open.track,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       slog.NewLogLogger(s.log.Handler(), slog.LevelDebug), // it tells of clients' mistakes
	}
	listener := s.listener
	if s.tls != nil {
		listener = tls.NewListener(listener, s.tls)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.log.Error("the HTTP server has stopped; copying goes on", "cause", err)
		}
	})
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		server.Close()
	}
	serving.Wait()
}
