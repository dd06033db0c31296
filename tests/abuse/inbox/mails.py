from email.message import EmailMessage


def mail(text="Please take down https://a.test/kit.", sender="cert@tank.test", subject="Phishing", **headers):
    message = EmailMessage()
    for name, value in {"From": sender, "To": "abuse@registry.test", "Subject": subject, **headers}.items():
        message[name.replace("_", "-")] = value
    message.set_content(text)
    return message


def bounce(original, action="failed", status="5.1.1"):
    return (
        "From: Mail Delivery System <MAILER-DAEMON@mx.test>\nSubject: Undelivered Mail\n"
        'Content-Type: multipart/report; report-type=delivery-status; boundary="b"\n\n'
        "--b\n\nSee https://b.test/help\n--b\nContent-Type: message/delivery-status\n\nReporting-MTA: dns; mx.test\n\n"
        f"Final-Recipient: rfc822; holder@a.test\nAction: {action}\nStatus: {status}\n\n"
        f"--b\nContent-Type: message/rfc822\n\n{original.as_string()}\n--b--\n"
    ).encode()
