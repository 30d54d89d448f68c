<!-- Without a policy, Jolokia lets any local user call every operation of the broker's JVM. -->
<restrict>
  <remote>
    <host>127.0.0.1</host>
  </remote>
  <commands>
    <command>read</command>
    <command>version</command>
  </commands>
</restrict>
