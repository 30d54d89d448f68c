package harness

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Connection is how to reach the cluster. The libraries take these as objects, which a job cannot hold.
type Connection struct {
	Brokers                       []string
	TLS                           *tls.Config
	Mechanism, Username, Password string
}

// SplitSettings gives the connection, and the settings that are the library's own.
func SplitSettings(all map[string]string) (c Connection, own map[string]string, err error) {
	own = maps.Clone(all)
	take := func(name string) string {
		delete(own, name)
		return all[name]
	}
	c.Brokers = strings.Split(strings.ReplaceAll(take("bootstrap.servers"), " ", ""), ",")
	c.Mechanism, c.Username, c.Password = take("sasl.mechanism"), take("sasl.username"), take("sasl.password")
	ca, certificate, key, anyHost := take("ssl.ca"), take("ssl.certificate"), take("ssl.key"), take("ssl.any.host")
	if strings.HasSuffix(take("security.protocol"), "SSL") {
		c.TLS, err = newTLS(ca, certificate, key, anyHost == "true")
	}
	return c, own, err
}

func newTLS(ca, certificate, key string, anyHost bool) (*tls.Config, error) {
	config := &tls.Config{}
	if ca != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			return nil, errors.New("ssl.ca holds no certificate")
		}
	}
	if key != "" {
		identity, err := tls.X509KeyPair([]byte(certificate), []byte(key))
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{identity}
	}
	if anyHost {
		// Go can only skip all of its checks, so that of the chain is made here.
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, each := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(each)
			}
			_, err := state.PeerCertificates[0].Verify(options)
			return err
		}
	}
	return config, nil
}

// ParseDuration takes milliseconds, or Go's own form such as 1.5s.
func ParseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "ms"
	}
	return time.ParseDuration(text)
}

// Describe writes a setting's value as it can be given, and so a duration in milliseconds.
func Describe(value any) string {
	if duration, ok := value.(time.Duration); ok {
		return strconv.FormatFloat(float64(duration)/1e6, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

func Choose[T any](choices map[string]T, name string) (T, error) {
	chosen, isKnown := choices[name]
	if !isKnown {
		return chosen, fmt.Errorf("choose from %v", slices.Sorted(maps.Keys(choices)))
	}
	return chosen, nil
}

// AwaitMetadata asks until the topics are known.
func AwaitMetadata(ask func() error) (err error) {
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if err = ask(); err == nil {
			return nil
		}
	}
	return fmt.Errorf("no metadata in 20 s: %w", err)
}
