package main

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/rogpeppe/go-internal/testscript"

	"keelson.dev/keelson/libs/bus"
	"keelson.dev/keelson/tools/lab/peer"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"keelson": main}) }

// TestScripts runs the command line as a person would. Beside testscript's own, scripts have:
//
//	up HOME [FLAG...]         start `keelson up` in the folder HOME, and point commands at it
//	crash                     kill -9 it
//	pub SUBJECT PAYLOAD [ORIGIN]  publish as any NATS client can
//	lookup NAME               print the A records that the builtin server has
func TestScripts(t *testing.T) { runScripts(t, "testdata", func(*testscript.Env) {}) }

func runScripts(t *testing.T, dir string, setup func(*testscript.Env)) {
	examples, err := filepath.Abs("../../deploy/examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", examples)
			env.Setenv("KEELSON_HOME", filepath.Join(env.WorkDir, "nowhere"))
			env.Values[sessionKey{}] = &session{}
			setup(env)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"up":     command((*session).up),
			"crash":  command((*session).crash),
			"pub":    command((*session).pub),
			"lookup": command((*session).lookup),
		},
	})
}

type sessionKey struct{}

type session struct {
	process *peer.Process
	dns     string
}

func command(run func(*session, *testscript.TestScript, []string) error) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(run(ts.Value(sessionKey{}).(*session), ts, args))
	}
}

func (s *session) up(ts *testscript.TestScript, args []string) (err error) {
	ts.Setenv("KEELSON_HOME", ts.MkAbs(args[0]))
	s.dns = peer.FreeAddress()
	service := &peer.Service{HTTP: peer.FreeAddress()}
	service.Process, err = peer.Start(ts.MkAbs(args[0]+".log"), []string{"KEELSON_HOME=" + ts.MkAbs(args[0])}, "keelson",
		append([]string{"up", "--listen", "127.0.0.1:0", "--dns", s.dns, "--http", service.HTTP}, args[1:]...)...)
	if err != nil {
		return err
	}
	s.process = service.Process
	ts.Defer(service.Kill)
	return service.AwaitReady(context.Background())
}

func (s *session) crash(*testscript.TestScript, []string) error {
	s.process.Kill()
	return nil
}

func (s *session) pub(ts *testscript.TestScript, args []string) error {
	ts.Check(ts.Exec("keelson", "env"))
	settings := map[string]string{}
	for _, word := range strings.Fields(ts.ReadFile("stdout")) {
		name, value, _ := strings.Cut(word, "=")
		settings[name] = value
	}
	conn, err := bus.Connect(bus.Options{URL: settings["NATS_URL"], User: settings["NATS_USER"], Password: settings["NATS_PASSWORD"]})
	if err != nil {
		return err
	}
	defer conn.Close()
	msg := bus.NewMsg(args[0], []byte(args[1]))
	if len(args) > 2 {
		msg.Header.Set(bus.OriginHeader, args[2])
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_, err = conn.Append(ctx, msg)
	return err
}

func (s *session) lookup(ts *testscript.TestScript, args []string) error {
	answer, _, err := (&dns.Client{Net: "tcp", Timeout: time.Minute}).Exchange(new(dns.Msg).SetQuestion(args[0]+".", dns.TypeA), s.dns)
	if err == nil {
		_, err = ts.Stdout().Write([]byte(answer.String()))
	}
	return err
}
