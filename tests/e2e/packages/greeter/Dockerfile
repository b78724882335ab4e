FROM busybox:1.37
# An invocation image need not have a shell for others to call.
RUN ["/bin/busybox", "rm", "/bin/sh"]
COPY run /cnab/app/run
