# says.sh KIND/NAME TEXT: succeeds if the message of the object's Ready condition has that text.
message=$(kubectl get "$1" -n "$NAMESPACE" -o jsonpath='{.status.conditions[?(@.type=="Ready")].message}')
echo "$message"
case $message in *"$2"*) ;; *) exit 1 ;; esac
