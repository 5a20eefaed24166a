# A driver in a pod. Its script is in a ConfigMap, and imports "/opt/kindling/mod.ts". Set the image, then:
#   kubectl create configmap job --from-file=job.ts && kubectl apply -f deploy/driver.yaml
apiVersion: v1
kind: Pod
metadata:
  name: job
spec:
  serviceAccountName: kindling
  restartPolicy: Never
  containers:
    - name: driver
      image: kindling:0.1.0
      args: [submit, --master=k8s, --num-executors=2, /job/job.ts]
      volumeMounts:
        - { name: job, mountPath: /job }
  volumes:
    - name: job
      configMap: { name: job }
