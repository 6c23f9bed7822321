# The NiFi components that templates use. Under 1.x: what NiFi 1.x calls a property; null if it has none.
# Under a release: what that release alone calls it, without migrating the old name.
ExecuteScript:
  package: org.apache.nifi.processors.script
  bundle: nifi-scripting-nar
  2.7.0: {Script Engine: Script Language}
UpdateAttribute: {package: org.apache.nifi.processors.attributes, bundle: nifi-update-attribute-nar}
PEMEncodedSSLContextProvider: {package: org.apache.nifi.ssl, bundle: nifi-ssl-context-service-nar}
StandardRestrictedSSLContextService: {package: org.apache.nifi.ssl, bundle: nifi-ssl-context-service-nar}

EncodeContent: &standard {package: org.apache.nifi.processors.standard, bundle: nifi-standard-nar}
Base64EncodeContent: *standard
EvaluateJsonPath: *standard
ExecuteProcess: *standard
ExecuteStreamCommand: *standard
ExtractText: *standard
GenerateFlowFile: *standard
GetFile: *standard
LogMessage: *standard
MergeContent: *standard
ModifyBytes: *standard
PutFile: *standard
ReplaceText: *standard
RetryFlowFile: *standard
RouteOnAttribute: *standard
SplitJson: *standard
UnpackContent: *standard
InvokeHTTP:
  <<: *standard
  1.x:
    HTTP URL: Remote URL
    Socket Read Timeout: Read Timeout
    Socket Write Timeout: null
    Request Content-Type: Content-Type
    Request User-Agent: Useragent
    Request Date Header Enabled: Include Date Header
    Response Redirects Enabled: Follow Redirects
    Response Body Ignored: ignore-response-content
    Response Header Request Attributes Enabled: Add Response Headers to Request
    Response Header Request Attributes Prefix: null
