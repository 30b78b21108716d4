# Usage: perl own-sockets.pl PRCTL SOCKET ARCH COMMAND...
# Runs COMMAND so that it can connect only to the Unix sockets that it or its descendants made. The numbers are those
# of two system calls and of the architecture. Perl makes the calls because Node cannot, and Linux systems have it.
my ($prctl, $socket, $arch) = map { $_ + 0 } splice @ARGV, 0, 3;
sub check { $_[0] >= 0 or die "The sandbox cannot close this machine's sockets: $!\n"; $_[0] }

# Landlock 9 (Linux 7.1) has the right RESOLVE_UNIX, which no path is given. Any ruleset also forbids moving a file to
# another folder, unless it grants REFER.
my ($resolve_unix, $refer) = (1 << 16, 1 << 13);
my $handled = pack 'Q', $resolve_unix | $refer;
my $ruleset = check syscall 444, $handled, 8, 0;
open my $root, '<', '/' or die "/: $!\n";
my $everywhere = pack 'Ql', $refer, fileno $root;
check syscall 445, $ruleset, 1, $everywhere, 0;
check syscall $prctl, 38, 1, 0, 0, 0;    # PR_SET_NO_NEW_PRIVS
check syscall 446, $ruleset, 0;

# This stands in for the library's seccomp filter, so it refuses what that refuses besides: VM sockets, and the other
# ways to make one.
my ($load, $if_equal, $if_at_least, $return) = (0x20, 0x15, 0x35, 0x06);
my $filter = pack '(SCCL)*',
  $load, 0, 0, 4,
  $if_equal, 0, 7, $arch,
  $load, 0, 0, 0,
  $if_at_least, 5, 0, 0x40000000,    # an x32 call
  $if_equal, 4, 0, 425,              # io_uring_setup
  $if_equal, 0, 2, $socket,
  $load, 0, 0, 16,
  $if_equal, 1, 0, 40,               # AF_VSOCK
  $return, 0, 0, 0x7fff0000,         # allow
  $return, 0, 0, 0x00050001;         # EPERM
my $program = pack 'Sx6P', length($filter) / 8, $filter;
check syscall $prctl, 22, 2, $program, 0, 0;    # PR_SET_SECCOMP

exec { $ARGV[0] } @ARGV or die "$ARGV[0]: $!\n";
