// Package network holds the sources and sinks that speak a network protocol. Each
// makes one connection and reports its failure; package connect makes the next.
package network

import (
	"fmt"
	"strings"

	"github.com/riffledb/riffle/internal/connect"
)

// Open opens any source, leaving to package connect those that are not on a network.
func Open(uri string, opts connect.Options, env connect.Env) (connect.Source, error) {
	scheme, _, ok := strings.Cut(uri, "://")
	if !ok || scheme == "gen" {
		return connect.Open(uri, opts, env)
	}
	e := newEndpoint(uri, opts, env)
	var origin connect.Origin
	switch e.scheme {
	case "kafka":
		origin = kafkaOrigin(e)
	case "nats":
		origin = natsOrigin(e)
	case "mqtt", "mqtts":
		origin = mqttOrigin(e)
	case "tcp":
		origin = tcpOrigin(e)
	case "netflow", "ipfix", "sflow":
		return openFlows(e)
	default:
		return nil, fmt.Errorf("cannot read %s: a source is a path, stdin, or starts with kafka://, nats://, mqtt://, tcp://, netflow:// or gen://", e.name)
	}
	if origin.Name = e.name; e.err != nil {
		return nil, e.err
	}
	source, err := connect.OpenMessages(origin, e.options, env)
	return source, e.explain(err)
}

// OpenSink returns a sink into a file or a URI. It connects to nothing yet.
func OpenSink(uri string, opts connect.Options, out connect.Outflow, env connect.Env) (*connect.Sink, error) {
	sink := &connect.Sink{Outflow: out, Name: connect.Mask(uri)}
	if !strings.Contains(uri, "://") {
		var err error
		sink.To, err = connect.OpenFileSink(uri, opts, out, env)
		return sink, err
	}
	e := newEndpoint(uri, opts, env)
	switch e.scheme {
	case "http", "https":
		sink.To = openWebhook(e, uri, out)
	case "kafka":
		sink.To = openKafkaSink(e, out)
	case "nats":
		sink.To = newMessenger(&natsSink{natsServer: newNATSServer(e)}, out, nil, 1024)
		e.noWildcard("*>")
	case "mqtt", "mqtts":
		sink.To = openMQTTSink(e, out)
	case "postgres", "postgresql":
		sink.To = openPostgres(e, out)
	default:
		return nil, fmt.Errorf("cannot write to %s: a sink goes into a path, or https://, http://, kafka://, nats://, mqtt:// or postgres://", e.name)
	}
	return sink, e.finish()
}
